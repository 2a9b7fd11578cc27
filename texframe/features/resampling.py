"""Rescales and turns planes of whole grey levels, held as uint8, uint16 or uint32.

The results are those of Pillow's ``resize`` (Lanczos) and ``rotate`` (bicubic) on the plane less ``low`` in single
precision, rounded to the levels from ``low`` to ``low + steps``. The tests hold them equal, pixel for pixel.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from texframe.runtime.kernels import load_kernel

if TYPE_CHECKING:
    from texframe.features import _resampling as _kernel
else:
    _kernel = load_kernel("texframe.features._resampling")

LOBES = 3


def range_in_single_steps(planes: Sequence[np.ndarray]) -> tuple[int, int] | None:
    """The least and greatest of uint8 or uint16, if two neighbouring pixels show that the levels are 1 apart."""
    least, most, has_neighbours = zip(*map(_kernel.spread, map(np.ascontiguousarray, planes)), strict=True)
    return (min(least), max(most)) if any(has_neighbours) else None


def distinct_levels(planes: Sequence[np.ndarray]) -> np.ndarray:
    """Of planes of uint8 or uint16, in order."""
    seen = np.zeros(256 ** planes[0].itemsize, bool)
    for plane in planes:
        _kernel.mark_levels(seen, np.ascontiguousarray(plane))
    return np.flatnonzero(seen)


def mapped(function: Callable[[np.ndarray], np.ndarray], plane: np.ndarray) -> np.ndarray:
    """A function of each pixel of uint8 or uint16, worked out once for each value. It must keep the type."""
    if plane.size < 256**plane.itemsize:
        return function(plane)
    out, table = np.empty(plane.shape, plane.dtype), function(np.arange(256**plane.itemsize, dtype=plane.dtype))
    _kernel.translate(out, np.ascontiguousarray(plane), table)
    return out


def rescaled(plane: np.ndarray, shape: tuple[int, int], low: float, steps: int) -> np.ndarray:
    """To a new height and width, one axis after the other."""
    lost_rows, lost_columns = plane.shape[0] - shape[0], plane.shape[1] - shape[1]
    if lost_rows > max(0, 2 * lost_columns):  # the order decides a few roundings, and this is Pillow's
        return np.ascontiguousarray(rescaled(plane.T, (shape[1], shape[0]), low, steps).T)
    out = np.empty(math.prod(shape) + _kernel.SPARE, plane.dtype)
    down, across = map(_taps, plane.shape, shape)
    _kernel.rescale(out, np.ascontiguousarray(plane), across, down, {"low": low, "steps": steps})
    return out[: -_kernel.SPARE].reshape(shape)


def turned(plane: np.ndarray, degrees: float, low: float, steps: int) -> np.ndarray:
    """Anticlockwise about the middle. What comes from outside the plane is ``low``."""
    out, (how, centres) = np.empty(plane.size + _kernel.SPARE, plane.dtype), _turn(plane.shape, degrees)
    _kernel.turn(out, np.ascontiguousarray(plane), how, {"low": low, "steps": steps}, centres)
    return out[: -_kernel.SPARE].reshape(plane.shape)


@lru_cache(16)
def _turn(shape: tuple[int, int], degrees: float) -> tuple[dict[str, float], np.ndarray]:
    """Where a new pixel comes from, and the centres of the columns."""
    angle, x, y = -math.radians(degrees % 360), shape[1] / 2, shape[0] / 2
    cos, sin = round(math.cos(angle), 15), round(math.sin(angle), 15)  # so that right angles are exact
    how = {"cos": cos, "sin": sin, "left": x - (cos * x + sin * y), "top": y - (cos * y - sin * x)}
    return how, np.arange(0.5, shape[1] + _kernel.SPARE)


@lru_cache(16)
def _taps(old: int, new: int) -> tuple[np.ndarray, np.ndarray]:
    """For each new pixel of an axis, the first old one behind it, and the weights from there on."""
    if old == new:
        return np.arange(new, dtype=np.int32), np.ones((new, 1))
    stretch = max(old / new, 1)  # a smaller image needs a wider filter
    centres = (np.arange(new) + 0.5) * (old / new)
    firsts = np.maximum((centres - LOBES * stretch + 0.5).astype(np.int32), 0)
    ends = np.minimum((centres + LOBES * stretch + 0.5).astype(np.int32), old)
    weights = np.zeros((new, (ends - firsts).max()))
    _kernel.lanczos_weights(weights, centres, firsts, ends, stretch)
    return firsts, weights
