"""Turns a sample into what a network sees: three planes from 0 to 1, of a given size, with no holes."""

import numpy as np
from PIL import Image

from texframe import Sample
from texframe_neural.levels import Levels

STRIP_PIXELS = 2**18
LEAST_COVERAGE = 0.25  # of a resized pixel by the mask, for its value to be trusted
MAX_REFLECTIONS = 6


def picture_of(sample: Sample, levels: Levels, shape: tuple[int, int]) -> np.ndarray:
    """Of shape (3, height, width). Nothing outside the sample's mask has any part in it."""
    planes = sample.planes[:1] if sample.is_grey() else sample.planes
    picture = np.stack([_resized(plane, sample.mask, levels, shape) for plane in planes])
    if sample.mask is not None:
        coverage = mask_coverage(sample.mask, shape)
        known = coverage >= LEAST_COVERAGE * coverage.max()
        picture[:, known] /= coverage[known]
        _fill_by_reflection(picture, known)
    return np.broadcast_to(picture.clip(0, 1), (3, *shape))


def mask_coverage(mask: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return _resized(mask, None, Levels(0, 1), shape)


def _resized(plane: np.ndarray, mask: np.ndarray | None, levels: Levels, shape: tuple[int, int]) -> np.ndarray:
    """Strips are narrowed first, so that a large image is never held as floats. Outside the mask it counts as 0."""
    step, strips = max(1, STRIP_PIXELS // plane.shape[1]), []
    for top in range(0, len(plane), step):
        strip = levels.apply(plane[top : top + step])
        if mask is not None:
            strip[~mask[top : top + step]] = 0
        strips.append(_bicubic(strip, len(strip), shape[1]))
    return _bicubic(np.vstack(strips), *shape)


def _bicubic(values: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.asarray(Image.fromarray(values).resize((width, height), Image.Resampling.BICUBIC))


def _fill_by_reflection(picture: np.ndarray, known: np.ndarray) -> None:
    """Continue the texture past the mask's edge: on a flat background, a network would describe the mask's shape.

    Each unknown pixel is mirrored in the nearest known one. If that leads to a known pixel it takes that value, so
    every round about triples the known width. What is left in the end gets the mean colour.
    """
    from scipy.ndimage import distance_transform_edt

    known, last = known.copy(), np.array(known.shape)[:, None] - 1
    picture[:, ~known] = picture[:, known].mean(axis=1, keepdims=True)
    for _ in range(MAX_REFLECTIONS):
        if known.all():
            break
        nearest = distance_transform_edt(~known, return_distances=False, return_indices=True)
        targets = np.array(np.nonzero(~known))
        sources = (2 * nearest[:, *targets] - targets).clip(0, last)
        usable = known[*sources]
        picture[:, *targets[:, usable]] = picture[:, *sources[:, usable]]
        known[*targets[:, usable]] = True
