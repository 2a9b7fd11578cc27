"""Rescaled and turned copies of training images, which show a classifier what variation to ignore."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from texframe.core.errors import InputError
from texframe.data.samples import Sample, blanked
from texframe.features.resampling import distinct_levels, mapped, range_in_single_steps, rescaled, turned
from texframe.limits import check_pixels

# In a smaller image the margins weigh so much that a copy's histogram no longer resembles the original's.
MIN_SIDE = 80
MAX_LEVELS = 2**22  # what single precision resamples without loss
MAX_KEPT_MASK = 2**24  # pixels
NARROW_TYPES = (np.dtype(np.uint8), np.dtype(np.uint16))
Shape = tuple[int, int]


class Levels(NamedTuple):
    """Evenly spaced values from the least of an image to its greatest, as close together as any two of its own."""

    low: np.float64
    extent: np.float64
    steps: int

    def numbered(self, plane: np.ndarray) -> np.ndarray:
        """Each pixel's nearest level, counted from 0."""

        def numbers(values: np.ndarray) -> np.ndarray:
            nearest = np.rint((values - self.low) * (self.steps / (self.extent or 1)))
            return nearest.clip(0, self.steps).astype(plane.dtype if is_narrow else np.min_scalar_type(self.steps))

        is_narrow = plane.dtype in NARROW_TYPES
        return mapped(numbers, plane) if is_narrow else numbers(plane)

    def values(self, numbers: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """The way back."""

        def values(levels: np.ndarray) -> np.ndarray:
            exact = np.minimum(levels, self.steps) * (self.extent / self.steps) + self.low
            return (exact if dtype.kind == "f" else np.rint(exact)).astype(dtype)

        return mapped(values, numbers) if dtype in NARROW_TYPES else values(numbers)


class Copy(NamedTuple):
    scale: float = 1
    degrees: float = 0

    def __str__(self) -> str:
        return f"{self.degrees:g}deg" if self.degrees else f"{self.scale:g}x"

    def of(self, sample: Sample) -> Sample:
        """The copy keeps the original's type and grey levels, so it has as many ties at any depth."""
        shape = max(1, round(sample.shape[0] * self.scale)), max(1, round(sample.shape[1] * self.scale))
        check_pixels(*shape[::-1])
        levels = _levels_of(sample)
        planes = [self._moved(plane, sample.mask, shape, levels) for plane in sample.planes]
        if sample.mask is not None:
            return Sample(planes, self._moved_mask(sample.mask, shape))
        if not self.degrees:
            return Sample(planes, None)
        covered = _covered if math.prod(shape) <= MAX_KEPT_MASK else _covered.__wrapped__
        return Sample(planes, covered(self, shape))

    def _moved(self, plane: np.ndarray, mask: np.ndarray | None, shape: Shape, levels: Levels) -> np.ndarray:
        if plane.dtype in NARROW_TYPES and levels.steps == levels.extent and mask is None:  # levels already, from `low`
            return self._resampled(plane, shape, levels.low, levels.steps)
        whole = levels.numbered(plane if mask is None else blanked(plane, mask))
        if mask is not None:
            whole[~mask] = round(whole[mask].astype(np.float32).mean())
        return levels.values(self._resampled(whole, shape, 0, levels.steps), plane.dtype)

    def _resampled(self, plane: np.ndarray, shape: Shape, low: float, steps: int) -> np.ndarray:
        return turned(plane, self.degrees, low, steps) if self.degrees else rescaled(plane, shape, low, steps)

    def _moved_mask(self, mask: np.ndarray, shape: Shape) -> np.ndarray:
        image, filters = Image.fromarray(mask * np.uint8(255)), Image.Resampling
        moved = (
            image.rotate(self.degrees, filters.NEAREST) if self.degrees else image.resize(shape[::-1], filters.BILINEAR)
        )
        return np.asarray(moved) == 255


ORIGINAL = Copy()


def parse_copies(text: str) -> tuple[Copy, ...]:
    """Read a list such as ``0.7x,1.4x,22.5deg``, or ``none``."""
    copies = []
    for item in () if str(text).lower() == "none" else str(text).split(","):
        match = re.fullmatch(r"\s*(-?\d{1,3}(?:\.\d+)?)(x|deg)\s*", item)
        if not match or (match[2] == "x" and not 0.1 <= float(match[1]) <= 4):
            raise InputError(f"a copy is a scale from 0.1x to 4x or an angle such as 22.5deg, not {item!r}")
        copies.append(Copy(float(match[1])) if match[2] == "x" else Copy(1, float(match[1])))
    return tuple(copy for copy in dict.fromkeys(copies) if copy != ORIGINAL)


def _levels_of(sample: Sample) -> Levels:
    inside = [plane if sample.mask is None else plane[sample.mask][None] for plane in sample.planes]
    is_narrow = inside[0].dtype in NARROW_TYPES
    if is_narrow and (ends := range_in_single_steps(inside)):  # as most photographs are, and far quicker to find
        return Levels(np.float64(ends[0]), np.float64(ends[1] - ends[0]), ends[1] - ends[0])
    values = (distinct_levels(inside) if is_narrow else np.unique(inside)).astype(np.float64)
    extent = values[-1] - values[0]
    steps = min(MAX_LEVELS, round(extent / max(np.diff(values).min(), extent / MAX_LEVELS))) if extent else 1
    return Levels(values[0], extent, steps)


@lru_cache(4)
def _covered(copy: Copy, shape: Shape) -> np.ndarray:
    """Where a turned copy of a whole image has pixels. Images of one size share the array."""
    mask = copy._moved_mask(np.ones(shape, bool), shape)
    mask.flags.writeable = False
    return mask
