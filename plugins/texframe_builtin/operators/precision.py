"""What counts as a tie, and how pixels are kept clear of rounding errors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from texframe_builtin.operators.compiled import kernel, new_array, with_room

# The relative difference that is still a tie: a few roundings of single-precision pixels, or else of our own sums.
SINGLE_PRECISION = 3 * 2.0**-23
DOUBLE_PRECISION = 32 * 2.0**-52
# A mean gathers the rounding errors of a long sum.
MEAN_PRECISION = 1e-12


def precision_of(dtype: np.dtype) -> float:
    return SINGLE_PRECISION if dtype.kind == "f" and dtype.itemsize <= 4 else DOUBLE_PRECISION


def unrounded(stacks: list[np.ndarray]) -> list[np.ndarray]:
    """Single-precision pixels that stand for 8- or 16-bit levels, as those levels in double precision.

    Their rounding errors are then gone, and with them the few near-ties that would fall differently.
    """
    for scale in (1, 65535) if stacks[0][0].dtype.char == "f" else ():
        if _levels(stacks[0][0, stacks[0].shape[1] // 2], scale) is not None:  # one row rules most images out
            restored = [levels for stack in stacks if (levels := _levels(stack, scale)) is not None]
            if len(restored) == len(stacks):
                return restored
    return stacks


def _levels(pixels: np.ndarray, scale: int) -> np.ndarray | None:
    levels = new_array(pixels.size, np.float64)
    fits = kernel.nearest_levels(levels, with_room(pixels, np.float32), pixels.size, scale, SINGLE_PRECISION)
    return levels[: pixels.size].reshape(pixels.shape) if fits else None


def above(values: np.ndarray, least: Any) -> np.ndarray:
    """The difference from a least value. For integers it wraps round to the right unsigned number."""
    if values.dtype.kind == "f":
        return values - np.float64(least)
    return (values - least).view(f"u{values.itemsize}")


def lenient(thresholds: Sequence[float]) -> np.ndarray:
    """Thresholds that a value equal to them reaches, whichever way a mean was rounded."""
    return np.array(thresholds, np.float64) * (1 - MEAN_PRECISION)
