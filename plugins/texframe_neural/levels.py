"""Decides which pixel values are black and white, since a network knows only the range of a photograph."""

from typing import NamedTuple

import numpy as np

from texframe import Sample

DEPTHS = (8, 10, 12, 14, 16, 32)  # in bits
OVERSHOOT = 0.1  # of the range: filters push floats a little past black and white
LEAST_CONTRAST = 1 / 8  # of the range


class Levels(NamedTuple):
    black: float
    white: float

    def apply(self, values: np.ndarray) -> np.ndarray:
        """From 0 to 1. Halves are taken first, since the difference of two doubles can overflow."""
        halves = np.clip(values, self.black, self.white, dtype=np.float64) / 2
        return ((halves - self.black / 2) / (self.white / 2 - self.black / 2)).astype(np.float32)


def guess_levels(sample: Sample) -> Levels:
    """The narrowest usual range that holds the values inside the mask, so that 12 bits stored in 16 are not dark."""
    dtype = sample.planes[0].dtype
    if dtype.itemsize == 1:
        return Levels(float(np.iinfo(dtype).min), float(np.iinfo(dtype).max))
    low, high = _extremes(sample)
    for black, white in _usual_ranges(dtype):
        slack = OVERSHOOT * (white - black) if dtype.kind == "f" else 0
        if black - slack <= low and high <= white + slack:
            return _with_enough_contrast(Levels(black, white), low, high)
    return Levels(low, high) if low < high else Levels(min(low, 0), max(high, 0))


def _extremes(sample: Sample) -> tuple[float, float]:
    inside = True if sample.mask is None else sample.mask
    dtype = sample.planes[0].dtype
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return (
        float(min(plane.min(where=inside, initial=limits.max) for plane in sample.planes)),
        float(max(plane.max(where=inside, initial=limits.min) for plane in sample.planes)),
    )


def _usual_ranges(dtype: np.dtype) -> list[Levels]:
    """At each depth, the range from 0 comes before the one around 0."""
    ranges = [Levels(0, 1), Levels(-1, 1)] if dtype.kind == "f" else []
    for bits in DEPTHS:
        white = 2.0**bits - 1 if dtype.kind == "f" else float(min(2**bits - 1, np.iinfo(dtype).max))
        ranges += [Levels(0, white), Levels(-(2.0 ** (bits - 1)), 2.0 ** (bits - 1) - 1)]
    return ranges


def _with_enough_contrast(levels: Levels, low: float, high: float) -> Levels:
    """Heights from 1000 to 1001 would be one flat grey. The range narrows around them, at the same brightness."""
    share = (high - low) / (levels.white - levels.black) / LEAST_CONTRAST
    if not 0 < share < 1:
        return levels
    middle = (low + high) / 2
    black, white = middle - share * (middle - levels.black), middle + share * (levels.white - middle)
    return Levels(min(black, low), max(white, high))
