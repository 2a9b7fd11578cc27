"""The checked pixels of a file, an array or a Pillow image."""

import numpy as np
from PIL import Image

from texframe.core.errors import ImageError
from texframe.data.reading import Decoded, decode
from texframe.data.sources import Source, is_path
from texframe.limits import MAX_BANDS, check_pixels


def load_pixels(source: Source, *, as_grey: bool = False) -> Decoded:
    """Real numbers in this machine's byte order, 2-D if there is one band. NaN and infinite pixels are not valid."""
    decoded = _decoded(source, as_grey)
    pixels, valid = decoded.pixels, decoded.valid
    if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "buif" or not pixels.size:
        raise ImageError(f"an image is a 2-D or 3-D array of real numbers, not {pixels.dtype} of shape {pixels.shape}")
    check_pixels(*pixels.shape)
    if pixels.ndim == 3 and pixels.shape[2] > MAX_BANDS:
        raise ImageError(f"its shape {pixels.shape} means {pixels.shape[2]} bands; the bands must come last")
    if type(pixels) is not np.ndarray:
        pixels, valid = np.asarray(pixels), np.atleast_3d(~np.ma.getmaskarray(pixels)).min(axis=2)
    if pixels.dtype.kind == "b":
        pixels = pixels * np.uint8(255)
    elif not pixels.dtype.isnative:
        pixels = pixels.astype(pixels.dtype.newbyteorder("="))
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.dtype.kind == "f":
        finite = np.isfinite(pixels)
        valid = intersection(valid, finite if pixels.ndim == 2 else finite.all(axis=2))
    return decoded if pixels is decoded.pixels and valid is None else decoded._replace(pixels=pixels, valid=valid)


def intersection(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """Of two masks, where None stands for every pixel."""
    return second if first is None else first if second is None else first & second


def _decoded(source: Source, as_grey: bool) -> Decoded:
    if isinstance(source, Image.Image):
        is_plain = source.mode in ("L", "RGB", "F", "I", "I;16")
        return Decoded(np.asarray(source)) if is_plain else Decoded.with_alpha(np.asarray(source.convert("RGBA")))
    if is_path(source):
        return decode(source, as_grey=as_grey)
    return Decoded(np.asanyarray(source), is_array=True)
