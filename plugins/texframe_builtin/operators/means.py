"""The brightness and the variance of each image of a canvas."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from texframe import ImageError
from texframe_builtin.operators.canvas import Canvas
from texframe_builtin.operators.compiled import BYTES, SHORTS, kernel, new_array
from texframe_builtin.operators.precision import MEAN_PRECISION, above

Means = Sequence[Any]  # floats, or exact fractions


def power_sums(
    canvas: Canvas, stack: np.ndarray, counted: np.ndarray | None, *, squares: bool = False
) -> list[list[Any]]:
    """For each image, the sum of the counted pixels, and perhaps of their squares.

    They are taken about the least pixel and returned as fractions, so that a large offset cancels nothing.
    """
    inner = stack[:, canvas.margin : -canvas.margin, canvas.margin : -canvas.margin]
    if stack.dtype in (BYTES, SHORTS):
        flat = canvas.planes(stack.dtype)[1] if stack is canvas.centre else canvas.flat(stack, stack.dtype)
        sums = np.zeros((canvas.count, 2), np.int64)
        kernel.power_sums(canvas.frame, flat, canvas.weights(counted), squares, sums)
        # A mean of such small integers is safe as a float, which is much quicker.
        return [list(map(Fraction, own)) for own in sums.tolist()] if squares else sums[:, :1].tolist()
    return [_power_sums(pixels if counted is None else pixels[counted], squares) for pixels in inner]


def reaching_mean(canvas: Canvas, stack: np.ndarray, means: Sequence[Any]) -> np.ndarray:
    """1 where a pixel is at least its image's mean."""
    if stack.dtype.kind == "f":
        levels = np.array([mean - abs(mean) * max(canvas.precision, MEAN_PRECISION) for mean in means], np.float64)
    else:
        levels = np.array(list(map(math.ceil, means)), stack.dtype)
    bright = new_array(stack.size, bool)
    np.greater_equal(stack, levels[:, None, None], out=bright[: stack.size].reshape(stack.shape))
    return bright[canvas.frame["start"] :].view(np.uint8)


def variance_from(means: Means) -> float:
    """From the mean and the mean square."""
    return max(float(means[1] - means[0] ** 2), 0.0)


def _power_sums(values: np.ndarray, squares: bool) -> list[Fraction]:
    least = values.min() if values.size else values.dtype.type(0)
    if not np.isfinite(least) or (values.dtype.kind == "f" and not float(values.max(initial=0)) < 1e150):
        raise ImageError("has NaN, infinite or enormous pixels")
    rest, base = above(values, least).astype(np.float64).reshape(-1), Fraction(*least.item().as_integer_ratio())
    total = Fraction(rest.sum())
    sums = [total + rest.size * base]
    if squares:
        sums.append(Fraction(np.square(rest, out=rest).sum()) + 2 * base * total + rest.size * base**2)
    return sums
