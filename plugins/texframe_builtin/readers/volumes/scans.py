"""What the formats of scans share."""

from typing import Any

import numpy as np

from texframe import Decoded, LazySlices, Volume

FROM_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # from right, front and head to left, back and head
SHORTS = np.iinfo(np.int16)
# Units of length, as the formats spell them. ImageJ writes the micro sign as an escape.
MILLIMETRES = {"m": 1000, "meter": 1000, "inch": 25.4, "cm": 10, "mm": 1, "nm": 1e-6, "Å": 1e-7, r"\u00C5": 1e-7}
MILLIMETRES |= dict.fromkeys(["µm", "μm", "um", "micron", "microns", r"\u00B5m"], 1e-3)


def rescaled(stored: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    """The values that stored ones stand for: in 16 bits if they fit, since the kernels are far quicker on those."""
    if (slope, intercept) == (1, 0):
        return stored
    values = stored * np.float64(slope) + intercept
    is_whole = stored.dtype.kind in "iu" and slope % 1 == intercept % 1 == 0
    return values.astype(np.int16) if is_whole and SHORTS.min <= values.min() <= values.max() <= SHORTS.max else values


def image_or_volume(
    voxels: np.ndarray | LazySlices, spacing: tuple[float, ...] | None = None, affine: np.ndarray | None = None
) -> Decoded | Volume:
    """A single slice is an ordinary image, as it is stored."""
    if voxels.shape[0] == 1:
        return Decoded(voxels[0])
    if 1 in voxels.shape[1:3]:
        whole = np.stack(list(voxels))
        return Decoded(whole.squeeze(whole.shape.index(1)))
    return volume_of(voxels, spacing, affine)


def volume_of(voxels: Any, spacing: tuple[float, ...] | None, affine: np.ndarray | None = None) -> Volume:
    """A spacing that is not filled in is left out."""
    if spacing is None or not all(0 < step < np.inf for step in spacing):
        return Volume(voxels, None, affine)
    z, y, x = map(float, spacing)
    return Volume(voxels, (z, y, x), affine)
