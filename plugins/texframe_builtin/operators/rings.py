"""Where a pattern's samples lie, and with what weights they are interpolated."""

import math
from decimal import Context, Decimal, localcontext
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from texframe import load_kernel

if TYPE_CHECKING:
    from texframe_builtin.operators import _patterns as kernel
else:
    kernel = load_kernel("texframe_builtin.operators._patterns")

PI = Decimal("3.14159265358979323846264338327950288419716939937510")
# Close enough to a pixel to mean it, as radius 1.4142135623731 means the diagonal neighbours.
ON_PIXEL = Decimal("1e-9")
SQUARE = [(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)]


class Ring(NamedTuple):
    points: int
    taps: kernel.Ring
    diagonal: dict[str, float] | None  # the constants of _eight_bit.pxi, where it applies


@lru_cache(256)
def margin_of(radius: float) -> int:
    return max(1, math.ceil(Decimal(str(radius)) - ON_PIXEL))


@lru_cache(256)
def circle(points: int, radius: float) -> Ring:
    """Sample p at (row, column) = (−R·sin(2πp/P), R·cos(2πp/P)).

    Forty digits make every weight the nearest double, on any platform, so that symmetric samples get equal weights.
    """
    with localcontext(Context(prec=40)):
        length, turn = Decimal(str(radius)), 2 * PI / int(points)
        samples = [_taps(length * _cos(turn * p + PI / 2), length * _cos(turn * p)) for p in range(points)]
    is_whole = points == 8 and radius > 0 and radius == int(radius)
    return Ring(int(points), kernel.Ring(samples), _diagonal(int(radius)) if is_whole else None)


@lru_cache(256)
def square(radius: int) -> Ring:
    """The corners and mid-sides of a square; at radius 1, the original 3×3 operator."""
    taps = kernel.Ring([[(row * radius, column * radius, 1.0)] for row, column in SQUARE])
    # A corner is the far pixel of its cell: twice it is 2·near + 2·bend + 2·slope.
    corner = {
        "k": radius - 1,
        "bend_in_whole": 2,
        "bend_in_slope": 0,
        "units": 2,
        "coarse": 0,
        "fine": 0,
        "rough": 0,
        "g": 0,
    }
    return Ring(8, taps, {"radius": radius, **corner})


def _cos(angle: Decimal) -> Decimal:
    total = term = Decimal(1)
    for n in range(2, 90, 2):
        term *= -angle * angle / (n * (n - 1))
        total += term
    return total


def _taps(row: Decimal, column: Decimal) -> list[tuple[int, int, float]]:
    return [(y, x, float(down * across)) for y, down in _between(row) for x, across in _between(column)]


def _between(position: Decimal) -> list[tuple[int, Decimal]]:
    """The pixels on either side of a position with their weights, the one nearer to the centre first."""
    if abs(position - round(position)) <= ON_PIXEL:
        return [(round(position), Decimal(1))]
    near = int(position)
    share = abs(position - near)
    return [(near, 1 - share), (near + (1 if position > 0 else -1), share)]


def _diagonal(radius: int) -> dict[str, float] | None:
    k = math.isqrt(radius * radius // 2)
    steepest = 510 * (1 + 2 * k)
    if steepest >= 2**13:  # four slopes are summed in 16 bits
        return None
    units = round(radius * math.sqrt(2)) - 2 * k
    g = float(Context(prec=40).sqrt(2 * radius**2) - 2 * k - units)
    coarse = round(g * 2**14)
    fine = round((g - coarse / 2**14) * 2**30)
    rough, slopes = round(g * 2**16), np.arange(-steepest, steepest + 1, dtype=np.int64)
    # Doubles settle these floors: at this size, g·slope is never within 1e-7 of an integer.
    floors = np.floor(g * slopes)
    if not np.array_equal(slopes * (coarse * 2**16 + fine) >> 30, floors):
        return None
    bends = {"bend_in_whole": radius * radius - 2 * k * k, "bend_in_slope": 2 * k}
    fraction = {
        "coarse": 4 * coarse,
        "fine": fine,
        "rough": rough * np.array_equal(slopes * rough >> 16, floors),
        "g": g,
    }
    return {"radius": radius, "k": k, "units": units, **bends, **fraction}
