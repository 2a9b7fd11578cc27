"""Removes hot and dead pixels, of which a single one can outweigh a dim image in its means."""

import math
import operator

import numpy as np

from texframe import Sample
from texframe_builtin.operators.compiled import BYTES, kernel

PROBED_PIXELS = 1024
TAIL = 0.01  # the share of the pixels on either side of the usual range
FENCE = 8  # in usual ranges; highlights and shadows stay well within it


def despiked(sample: Sample) -> Sample:
    """With pixels that lie far outside the usual range moved to its nearer end. Most images come back as they are."""
    planes = [_despiked(plane, sample.mask) for plane in sample.planes]
    return sample if all(map(operator.is_, planes, sample.planes)) else Sample(planes, sample.mask)


def _despiked(plane: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    inside = plane if mask is None else plane[mask][None]
    if not inside.size:
        return plane
    step = max(1, math.isqrt(inside.size // PROBED_PIXELS) if mask is None else inside.size // PROBED_PIXELS)
    low, high = _usual_range(inside[::step, ::step])
    lowest, highest = low - FENCE * (high - low), high + FENCE * (high - low)
    if low == high or (plane.dtype == BYTES and lowest <= 0 and highest >= 255):
        return plane
    if lowest <= inside.min().item() and inside.max().item() <= highest:
        return plane
    cleaned = plane.copy()
    cleaned[plane < lowest], cleaned[plane > highest] = low, high
    return cleaned


def _usual_range(probe: np.ndarray) -> tuple[float, float]:
    tail = math.ceil(TAIL * probe.size) * (probe.size > 2)
    if probe.dtype == BYTES:
        levels = kernel.sorted_bytes(probe)
        return levels[tail], levels[-1 - tail]
    values = np.sort(probe, axis=None, kind="stable")
    return values.item(tail), values.item(-1 - tail)
