"""The checked pixels of a file, an array or a Pillow image."""

import numpy as np
from PIL import Image

from texframe.core.errors import ImageError
from texframe.data.reader_contract import Decoded
from texframe.data.reading import IsFolder, read_file
from texframe.data.series import read_series
from texframe.data.sources import Cutout, Source, is_path
from texframe.data.voxels import IsVolume, Volume, looks_like_volume
from texframe.limits import MAX_BANDS, check_pixels

OR_A_VOLUME = "If it is a volume, wrap it in texframe.Volume, or give it the shape (z, y, x, 1)"


def load_pixels(source: Source, *, as_grey: bool = False, as_mask: bool = False, wants_bands: bool = True) -> Decoded:
    """A 2-D image, or `IsVolume`. Unless bands are wanted, an array's shape decides which of the two it is."""
    found = open_source(source, as_grey=as_grey, as_mask=as_mask)
    if isinstance(found, Volume):
        raise IsVolume(found)
    if found.is_array and (found.pixels.ndim == 4 or (not wants_bands and looks_like_volume(found.pixels.shape))):
        raise IsVolume(Volume(found.pixels))
    return checked_pixels(found)


def checked_pixels(decoded: Decoded) -> Decoded:
    """Real numbers in this machine's byte order, 2-D if there is one band. NaN and infinite pixels are not valid."""
    pixels, valid = decoded.pixels, decoded.valid
    if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "buif" or not pixels.size:
        raise ImageError(f"an image is a 2-D or 3-D array of real numbers, not {pixels.dtype} of shape {pixels.shape}")
    check_pixels(*pixels.shape)
    if pixels.ndim == 3:
        _check_bands(pixels.shape, decoded.is_array)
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


def without_array_alpha(decoded: Decoded) -> Decoded:
    """Takes the last of an array's two or four bands as alpha."""
    if not decoded.is_array or decoded.pixels.shape[2:] not in ((2,), (4,)):
        return decoded
    split = Decoded.with_alpha(decoded.pixels)
    return split._replace(valid=intersection(decoded.valid, split.valid))


def _check_bands(shape: tuple[int, ...], is_array: bool) -> None:
    height, width, bands = shape
    # (3, 96, 128) is too low to be a picture, and (13, 64, 64) is far likelier to be 13 squares than a strip.
    has_bands_first = min(width, bands) > 4 and (height <= 4 or 2 * height <= width == bands)
    if is_array and (has_bands_first or bands > MAX_BANDS):
        raise ImageError(
            f"its shape {shape} means {bands} bands of {width}×{height} pixels; the bands must come last and be at "
            f"most {MAX_BANDS}. If they come first, use numpy.moveaxis(array, 0, -1). {OR_A_VOLUME}"
        )
    if bands > MAX_BANDS:
        raise ImageError(f"has {bands} bands, which is over the limit of {MAX_BANDS}")


def open_source(source: Source, *, as_grey: bool = False, as_mask: bool = False) -> Decoded | Volume:
    """As it is, and not yet checked."""
    if isinstance(source, Image.Image):
        is_plain = source.mode in ("L", "RGB", "F") or source.mode.startswith("I") or (as_mask and source.mode == "P")
        return Decoded(np.asarray(source)) if is_plain else Decoded.with_alpha(np.asarray(source.convert("RGBA")))
    if isinstance(source, Cutout):
        return source.decoded
    if is_path(source):
        try:
            return read_file(source, as_grey=as_grey, as_mask=as_mask)
        except IsFolder:
            if (scan := read_series(source)) is None:
                raise
            return scan
    if isinstance(source, Volume):
        return source
    return Decoded(np.asanyarray(source), is_array=True)
