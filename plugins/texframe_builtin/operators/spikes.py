"""Removes hot and dead pixels, of which a single one can outweigh a dim image in its means."""

import math
import operator

import numpy as np

from texframe import Sample

PROBED_PIXELS = 1024
TAIL = 0.01  # the share of the pixels on either side of the usual range
FENCE = 8  # in usual ranges; highlights and shadows stay well within it


def despiked(sample: Sample) -> Sample:
    """With pixels that lie far outside the usual range moved to its nearer end. Most images come back as they are."""
    planes = [_despiked(plane, sample.mask) for plane in sample.planes]
    return sample if all(map(operator.is_, planes, sample.planes)) else Sample(planes, sample.mask)


def _despiked(plane: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    inside = plane if mask is None else plane[mask]
    step = max(1, math.isqrt(inside.size // PROBED_PIXELS)) if mask is None else max(1, inside.size // PROBED_PIXELS)
    probe = np.sort(inside[(slice(None, None, step),) * inside.ndim], axis=None, kind="stable")
    if not probe.size:
        return plane
    tail = math.ceil(TAIL * len(probe)) * (len(probe) > 2)
    low, high = probe[tail].item(), probe[-1 - tail].item()
    lowest, highest = low - FENCE * (high - low), high + FENCE * (high - low)
    if low == high or (plane.dtype == np.uint8 and lowest <= 0 and highest >= 255):
        return plane
    if lowest <= inside.min().item() and inside.max().item() <= highest:
        return plane
    cleaned = plane.copy()
    cleaned[plane < lowest], cleaned[plane > highest] = low, high
    return cleaned
