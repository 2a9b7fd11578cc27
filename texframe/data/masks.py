"""Reads the mask that says which pixels of an image to use."""

import numpy as np

from texframe.core.errors import ImageError
from texframe.data.pixels import load_pixels, without_array_alpha
from texframe.data.reader_contract import Decoded
from texframe.data.sources import Mask, MaskFiles, Region, Source, naming, titled

LEAST_LOSSY_CONTRAST = 16
BYTE_LEVELS = 256  # a mask of bytes that was divided by 255 keeps its meaning
SORTED_VALUES = 2**18  # sorting all those of a scan would take seconds
MOST_OVERSHOOT = 1.5  # splines take a mask of 0 and 1 a little past 1
FLAT_WITH_REGION = "is a 2-D image, but its regions are a label volume"


def load_mask(source: Source | MaskFiles | Region, image: Decoded) -> np.ndarray:
    """True for the pixels of the image that are inside the mask."""
    if isinstance(source, MaskFiles):
        return np.logical_or.reduce([load_mask(path, image) for path in source.paths])
    if isinstance(source, Region):
        raise ImageError(FLAT_WITH_REGION)
    with naming("mask", source):
        is_ready = type(source) is np.ndarray and source.dtype == bool and source.ndim == 2
        inside = np.asarray(source) if is_ready else inside_of(without_array_alpha(load_pixels(source, as_mask=True)))
    check_size(titled("mask", source), inside.shape, image)
    return inside


def inside_of(mask: Decoded) -> np.ndarray:
    pixels = np.atleast_3d(mask.pixels)
    inside = np.logical_or.reduce(pixels > _threshold(pixels, mask.is_lossy), axis=2)
    if mask.valid is not None and not mask.valid.all():
        inside &= mask.valid
        is_painted_in_black = mask.has_alpha and not inside.any()
        return mask.valid if is_painted_in_black else inside
    if inside.all() and (pixels != pixels[0, 0]).any():
        raise ImageError(
            f"has several values, from {pixels.min():g} to {pixels.max():g}, but no pixel is zero, so nothing would "
            "be left out; make the background zero (black, or index 0 of a palette)"
        )
    return inside


def _threshold(pixels: np.ndarray, is_lossy: bool) -> float:
    """The value above which a pixel is inside."""
    if is_lossy:
        return _lossy_threshold(pixels)
    return 0.5 if _are_probabilities(pixels) else 0


def _are_probabilities(pixels: np.ndarray) -> bool:
    """As a network or a smooth resampling leaves them: hardly any is exactly zero, however far outside it lies."""
    if pixels.dtype.kind != "f" or (pixels > MOST_OVERSHOOT).any():
        return False
    fractions = pixels[(pixels > 0) & (pixels < 1)]
    return len(np.unique(fractions[:: 1 + len(fractions) // SORTED_VALUES])) > BYTE_LEVELS


def _lossy_threshold(pixels: np.ndarray) -> int:
    """Lossy compression leaves faint ripples around a mask's edge."""
    highest = int(pixels.max())
    if 0 < highest < LEAST_LOSSY_CONTRAST:
        raise ImageError(f"its values reach only {highest}, too faint to survive lossy compression; save it as PNG")
    return highest // 2


def check_size(name: str, shape: tuple[int, ...], image: Decoded) -> None:
    height, width = image.pixels.shape[:2]
    if shape == (height, width):
        return
    message = f"{name} is {shape[1]}×{shape[0]} pixels, but the image is {width}×{height}"
    if image.orientation > 4 and shape == (width, height):  # these orientations swap the axes
        message += " once its EXIF orientation has turned it; turn the mask likewise, or remove that tag from the image"
    raise ImageError(message)


def load_truth(source: Mask, shape: tuple[int, int]) -> np.ndarray:
    """The defective pixels of an image of this shape: none, if there is no mask."""
    blank = np.broadcast_to(False, shape)
    return blank if source is None else load_mask(source, Decoded(blank))
