"""Judges by its pixels whether a file is a mask."""

import numpy as np

from texframe.core.errors import ImageError
from texframe.data.pixels import load_pixels
from texframe.data.volumes.key_slices import key_slab
from texframe.data.voxels import IsVolume

LOSSY_SUFFIXES = (".jpg", ".jpeg")
MOST_DETAIL = 0.25  # masks with soft edges stay under this share of shaded pixels, and photographs lie far above
COPY_CORRELATION = 0.98


def looks_like_mask(path: str) -> bool | None:
    """Whether few pixels are shaded: neither darkest, nor brightest, nor equal to their neighbour."""
    plane = _brightness(path)
    if plane is None:
        return None
    low, high = plane.min(), plane.max()
    ripple = (high - low) / 16 if path.lower().endswith(LOSSY_SUFFIXES) else 0
    shaded = (plane > low + ripple) & (plane < high - ripple) & (plane != np.roll(plane, 1, axis=1))
    return bool(shaded.mean() < MOST_DETAIL)


def is_mask_of(mask: str, image: str) -> bool:
    """For names that say little. Among black-and-white textures every file looks like a mask, but none is plainer."""
    if not looks_like_mask(mask):
        return False
    plain, rich = _brightness(mask), _brightness(image)
    return plain is not None and (rich is None or len(np.unique(rich)) > 2 * len(np.unique(plain)))


def same_picture(first: str, second: str) -> bool:
    """A flat picture that was saved twice looks like a mask, but is none."""
    one, other = _brightness(first), _brightness(second)
    if one is None or other is None or one.shape != other.shape:
        return False
    if not np.ptp(one) or not np.ptp(other):
        return bool(np.ptp(one) == np.ptp(other))
    return bool(np.corrcoef(one.ravel(), other.ravel())[0, 1] > COPY_CORRELATION)


def _picture(path: str) -> np.ndarray:
    try:
        return load_pixels(path, wants_bands=False).pixels
    except IsVolume as found:
        return key_slab(found.volume, None, "surface").planes[0][0]


def _brightness(path: str) -> np.ndarray | None:
    """Of at most about 512 rows; None if it cannot be read."""
    try:
        pixels = _picture(path)
    except ImageError:
        return None
    return np.nan_to_num(np.atleast_3d(pixels[:: max(1, len(pixels) // 512)]).mean(axis=2, dtype=np.float32))
