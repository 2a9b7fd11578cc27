"""Rescaled and turned copies of training images, which show a classifier what variation to ignore."""

import re
from typing import NamedTuple

import numpy as np
from PIL import Image

from texframe.core.errors import InputError
from texframe.data.samples import Sample
from texframe.limits import check_pixels

# In a smaller image the margins weigh so much that a copy's histogram no longer resembles the original's.
MIN_SIDE = 80
MAX_LEVELS = 2**22  # what single precision resamples without loss


class Copy(NamedTuple):
    scale: float = 1
    degrees: float = 0

    def __str__(self) -> str:
        return f"{self.degrees:g}deg" if self.degrees else f"{self.scale:g}x"

    def of(self, sample: Sample) -> Sample:
        """The copy keeps the original's type and grey levels, so it has as many ties at any depth."""
        size = max(1, round(sample.shape[1] * self.scale)), max(1, round(sample.shape[0] * self.scale))
        check_pixels(*size)
        inside = [plane if sample.mask is None else plane[sample.mask] for plane in sample.planes]
        values = _distinct(np.stack(inside)).astype(np.float64)
        low, extent = values[0], values[-1] - values[0]
        steps = min(MAX_LEVELS, round(extent / max(np.diff(values).min(), extent / MAX_LEVELS))) if extent else 1
        planes = []
        for plane, own in zip(sample.planes, inside, strict=True):
            levels = np.rint((own - low) * (steps / (extent or 1))).astype(np.float32)
            if sample.mask is not None:
                levels, known = np.full(plane.shape, round(levels.mean()), np.float32), levels
                levels[sample.mask] = known
            moved = np.rint(self._move(levels, size, smooth=True)).clip(0, steps) * (extent / steps) + low
            planes.append((moved if plane.dtype.kind == "f" else np.rint(moved)).astype(plane.dtype))
        if sample.mask is None and not self.degrees:
            return Sample(planes, None)
        mask = np.ones(sample.shape, bool) if sample.mask is None else sample.mask
        return Sample(planes, self._move(mask * np.uint8(255), size, smooth=False) == 255)

    def _move(self, plane: np.ndarray, size: tuple[int, int], *, smooth: bool) -> np.ndarray:
        image, filters = Image.fromarray(plane), Image.Resampling
        if self.degrees:
            return np.asarray(image.rotate(self.degrees, filters.BICUBIC if smooth else filters.NEAREST))
        return np.asarray(image.resize(size, filters.LANCZOS if smooth else filters.BILINEAR))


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


def _distinct(values: np.ndarray) -> np.ndarray:
    is_narrow = values.dtype.kind == "u" and values.itemsize <= 2
    return np.flatnonzero(np.bincount(values.reshape(-1))) if is_narrow else np.unique(values)
