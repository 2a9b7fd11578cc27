"""GDAL's nodata value, which marks the pixels of a map that hold no measurement."""

from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

NODATA_TAG = 42113
FLOAT_END = 3.4e38  # just short of float32's largest value


def nodata_value(page: Any) -> np.number | None:
    """In the pixels' type, or None if no pixel can have it. tifffile's own reading rejects float32's minimum."""
    text = page.tags.valueof(NODATA_TAG)
    if text is None or page.dtype.kind not in "iuf":
        return None
    try:
        value = Decimal(str(text).replace(",", "."))
    except InvalidOperation:
        return None
    if page.dtype.kind == "f":
        largest = float(np.finfo(page.dtype).max)
        return page.dtype.type(np.clip(float(value), -largest, largest))
    limits = np.iinfo(page.dtype)
    fits = value.is_finite() and limits.min <= value <= limits.max and value == int(value)
    return page.dtype.type(int(value)) if fits else None


def has_data(pixels: np.ndarray, nodata: Any) -> np.ndarray:
    if abs(float(nodata)) > FLOAT_END:  # writers round the ends of the range to six or seven digits
        differs = pixels > -FLOAT_END if nodata < 0 else pixels < FLOAT_END
    else:
        differs = pixels != nodata
    # Zero, or any byte, is also an ordinary value of one band: pure red has no blue. −9999 never is.
    is_ordinary = nodata == 0 or pixels.itemsize == 1
    return (np.logical_or if is_ordinary else np.logical_and).reduce(differs, axis=2)
