"""Whole-number weights that make eight samples on a whole radius R exact, for 8- and 16-bit pixels.

A diagonal sample lies R/√2 = k + f along both axes. Its weights are (1 − f)² for the near pixel, f·(1 − f) for the two
at the sides and f² for the far one. Multiplied out, twice the sample is

    whole + R√2·slope,    where slope = (2k + 1)·sides − (2k + 2)·near − 2k·far,

and both are integers. Putting a fraction p/q for R√2 and multiplying by q gives q·whole + p·slope: an integer, from
integer weights. It is off by slope·(p − q·R√2). The fraction is chosen so that this is under 1 for the steepest slope
that pixels can produce, and so that q exceeds that slope. A difference of such sums then has the true sign, and is
zero only at a true tie.

For example, at R = 1 the slopes of bytes reach 510. With 816/577 for √2, the weights are 99, 239, 239 and 577 over
1154, and a sum is off by at most 510 × 0.0012 = 0.63.
"""

import math
from collections.abc import Sequence
from decimal import Context, Decimal, localcontext
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from texframe_builtin.operators.compiled import BYTES, SHORTS, kernel

# Bytes are summed in 32-bit integers and shorts in doubles, which are exact up to these.
MAX_SUMS = {BYTES: 2**31 - 1, SHORTS: 2**53}
Weights = dict[str, float]  # the kernels' WholeRing


class WholeRings(NamedTuple):
    """Rings, and the type in which their kernel must get the pixels."""

    dtype: np.dtype
    weights: Sequence[Weights]


@lru_cache(256)
def for_signs(radius: int, itemsize: int) -> WholeRings | None:
    """For comparing samples with the centre. None if nothing fits."""
    if radius > kernel.MAX_WHOLE_RADIUS:
        return None
    if itemsize == 1 and (ring := _small_weights(radius)):
        return WholeRings(BYTES, [ring])
    return WholeRings(SHORTS, [_weights(radius, *_fraction(radius, _steepest(radius, 65535)))])


@lru_cache(256)
def for_sizes(radius: int, itemsize: int) -> WholeRings | None:
    """For comparing the samples' distances from the centre with a threshold. None if nothing fits."""
    for dtype in _types_for(itemsize, [radius]):
        top = np.iinfo(dtype).max
        # Two distances are told apart by the difference of two slopes.
        ring = _weights(radius, *_fraction(radius, 2 * _steepest(radius, top)))
        is_light = dtype == SHORTS or max(ring["near"], ring["side"], ring["far"]) < 2**15
        if is_light and top * ring["scale"] <= MAX_SUMS[dtype]:
            return WholeRings(dtype, [ring])
    return None


@lru_cache(256)
def against_each_other(radii: tuple[int, ...], itemsize: int) -> WholeRings | None:
    """On one scale, for comparing samples with their ring's mean and with other rings. None if nothing fits."""
    unit, widest = math.gcd(*radii), max(radii)
    for dtype in _types_for(itemsize, radii):
        top = np.iinfo(dtype).max
        # Eight times a sample, less the sum of all, has seven times its own slope and once those of three others.
        p, q = _fraction(unit, 10 * (widest // unit) * _steepest(widest, top))
        if 16 * q * top + 7 <= MAX_SUMS[dtype]:
            return WholeRings(dtype, [_weights(radius, radius // unit * p, q) for radius in radii])
    return None


def of_square(radius: int, itemsize: int) -> WholeRings | None:
    """A square's corner is the far pixel alone. These serve for signs only."""
    corner: Weights = {"radius": radius, "k": radius - 1, "near": 0, "side": 0, "far": 1, "scale": 1, "rest": 0}
    types = _types_for(itemsize, [radius])
    return WholeRings(types[0], [corner | {"q": 1, "inverse": 0, "excess": 0}]) if types else None


def total_distance(radius: int, differences: np.ndarray) -> np.ndarray:
    """Each image's sum of |sample − centre|, from the sums of `kernel.whole_differences`.

    With R√2 = units + rest, the integer weights for `units` leave only rest·slope to floating point.
    """
    parts, rest = _parts_of_sum(radius)
    whole, slope = (differences @ parts).T
    return (whole + rest * slope) / 2


@lru_cache(256)
def _parts_of_sum(radius: int) -> tuple[np.ndarray, float]:
    k, units = math.isqrt(radius**2 // 2), round(radius * math.sqrt(2))
    ring = _weights(radius, units, 1)
    parts = [(2, 0), (ring["near"], -2 * k - 2), (ring["side"], 2 * k + 1), (ring["far"], -2 * k)]
    return np.array(parts, np.int64), -ring["excess"]


def _types_for(itemsize: int, radii: Sequence[int]) -> list[np.dtype]:
    return [dtype for dtype in (BYTES, SHORTS) if dtype.itemsize >= itemsize and max(radii) <= kernel.MAX_WHOLE_RADIUS]


def _steepest(radius: int, top: int) -> int:
    return top * (4 * math.isqrt(radius**2 // 2) + 2)


def _excess(radius: int, p: int, q: int) -> float:
    with localcontext(Context(prec=60)):
        return float(p - q * Decimal(2 * radius**2).sqrt())


def _fraction(radius: int, slope: int) -> tuple[int, int]:
    """p/q for radius·√2, with q over the slope and slope·|p − q·radius·√2| under 1.

    It closes in from both sides. Between a/b and c/d the next try is (a + c)/(b + d), which is in lowest terms.
    """
    below, above = (0, 1), (1, 0)
    while True:
        p, q = below[0] + above[0], below[1] + above[1]
        excess = _excess(radius, p, q)
        if q > slope and slope * abs(excess) < 1:
            return p, q
        below, above = (below, (p, q)) if excess > 0 else ((p, q), above)


def _small_weights(radius: int) -> Weights | None:
    """Weights that fit a signed byte, so that bytes are summed in 16 bits. None if there are no such.

    They come from p/q, and leave out rest/2^16 of the slope. That stands for R√2 only roughly. But a sign depends on
    just the floor of R√2·slope, so it is enough that this is right for every slope.
    """
    slopes = np.arange(1, _steepest(radius, 255) + 1)
    floors = np.sqrt(2.0 * (radius * slopes) ** 2).astype(np.int64)  # exact, since the squares are far below 2^52
    for q in range(1, 64):
        fine = round(radius * math.sqrt(2) * q * 2**16)
        whole, remainder = np.divmod(slopes * fine, q << 16)
        p = round(fine / 2**16)
        ring = _weights(radius, p, q) | {"rest": fine - (p << 16)}
        near, side, far = (abs(ring[name]) for name in ("near", "side", "far"))
        if (whole == floors).all() and remainder.all() and side + max(near, far) < 128:
            return ring
    return None


def _weights(radius: int, p: int, q: int) -> Weights:
    k = math.isqrt(radius**2 // 2)
    far = q * (radius**2 + 2 * k**2) - 2 * k * p  # 2q·f²
    side = p - 2 * k * q - far  # 2q·(f − f²)
    weights = {"near": 2 * q - 2 * side - far, "side": side, "far": far, "scale": 2 * q, "rest": 0}
    inverse = pow(p, -1, q) if math.gcd(p, q) == 1 else 0  # only `for_sizes` needs one, and always has it
    return {"radius": radius, "k": k, **weights, "q": q, "inverse": inverse, "excess": _excess(radius, p, q)}
