from dataclasses import dataclass
from typing import Annotated

import numpy as np

from texframe import Between, Splitter


@dataclass
class Rings(Splitter):
    """Concentric rings, for round parts. The outermost takes in the corners.

    Parameters
    ----------
    n : int
        The number of rings.
    """

    n: Annotated[int, Between(1, 100)] = 3

    @property
    def n_parts(self) -> int:
        return self.n

    def assign(self, y: np.ndarray, x: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        squared_radius = (2 * (y + 0.5) / shape[0] - 1) ** 2 + (2 * (x + 0.5) / shape[1] - 1) ** 2
        return np.minimum(squared_radius * self.n, self.n - 1).astype(int)
