"""Where a pattern's samples lie, and with what weights they are interpolated."""

import math
from decimal import Context, Decimal, localcontext
from functools import lru_cache
from typing import NamedTuple

from texframe_builtin.operators.compiled import kernel
from texframe_builtin.operators.whole_rings import WholeRings, for_signs, for_sizes, of_square

PI = Decimal("3.14159265358979323846264338327950288419716939937510")
# Close enough to a pixel to mean it, as radius 1.4142135623731 means the diagonal neighbours.
ON_PIXEL = Decimal("1e-9")
SQUARE = [(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)]


class Ring(NamedTuple):
    points: int
    taps: kernel.Ring
    whole_radius: int = 0  # if it has one, and eight points
    is_square: bool = False

    def whole(self, itemsize: int, by_size: bool) -> WholeRings | None:
        """Its weights for integer pixels of one or two bytes, if it can be sampled in whole numbers."""
        if not self.whole_radius:
            return None
        if self.is_square:
            return of_square(self.whole_radius, itemsize)
        return (for_sizes if by_size else for_signs)(self.whole_radius, itemsize)


@lru_cache(256)
def margin_of(radius: float) -> int:
    return max(1, math.ceil(Decimal(str(radius)) - ON_PIXEL))


@lru_cache(256)
def circle(points: int, radius: float) -> Ring:
    """Sample p at (row, column) = (−R·sin(2πp/P), R·cos(2πp/P))."""
    is_whole = points == 8 and radius == int(radius)
    return ellipse(points, radius, radius)._replace(whole_radius=int(radius) if is_whole else 0)


@lru_cache(256)
def square(radius: int) -> Ring:
    """The corners and mid-sides of a square; at radius 1, the original 3×3 operator."""
    return rectangle(radius, radius)._replace(whole_radius=radius, is_square=True)


@lru_cache(256)
def ellipse(points: int, across: float, down: float) -> Ring:
    """A `circle` on pixels that are not square: it has these radii along a row and along a column.

    Forty digits make every weight the nearest double, on any platform, so that symmetric samples get equal weights.
    """
    with localcontext(Context(prec=40)):
        width, height, turn = Decimal(str(across)), Decimal(str(down)), 2 * PI / int(points)
        samples = [_taps(height * _cos(turn * p + PI / 2), width * _cos(turn * p)) for p in range(points)]
    return Ring(int(points), kernel.Ring(samples))


@lru_cache(256)
def rectangle(across: float, down: float) -> Ring:
    """The same for a `square`."""
    width, height = Decimal(str(across)), Decimal(str(down))
    return Ring(8, kernel.Ring([_taps(row * height, column * width) for row, column in SQUARE]))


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
