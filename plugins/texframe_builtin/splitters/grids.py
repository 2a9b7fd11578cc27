"""Gadermayr and Uhl's two splitters, each into k × k parts."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from texframe import Between, ImageError, InputError, Splitter
from texframe.limits import MAX_PARTS


@dataclass
class Grid(Splitter):
    """A splitter into a square number of parts.

    Parameters
    ----------
    n : int
        The number of parts, a square: 1, 4, 9, 16 and so on.
    """

    n: Annotated[int, Between(1, MAX_PARTS)] = 9

    @property
    def n_parts(self) -> int:
        return self.n

    def validate(self) -> None:
        super().validate()
        k = math.isqrt(self.n)
        if k * k != self.n:
            raise InputError(f"n must be a square number such as {k * k} or {(k + 1) ** 2}, not {self.n}")

    def side(self, shape: tuple[int, int]) -> int:
        k = math.isqrt(self.n)
        if min(shape) < k:
            raise ImageError(f"its {shape[1]}×{shape[0]} codes are too few to split into {k}×{k} parts")
        return k


class Local(Grid):
    """Splits the codes into a grid of rectangles."""

    def assign(self, y: np.ndarray, x: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        k = self.side(shape)
        return (y * k // shape[0] * k).astype(np.uint16) + (x * k // shape[1]).astype(np.uint16)


class Periodic(Grid):
    """Deals every k-th code in each direction to the same part, so that each part spans the image."""

    def assign(self, y: np.ndarray, x: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        k = self.side(shape)
        return (y % k * k).astype(np.uint16) + (x % k).astype(np.uint16)
