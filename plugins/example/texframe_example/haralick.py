from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from skimage.feature import graycomatrix, graycoprops

from texframe import Between, Descriptor

STATISTICS = ("contrast", "correlation", "energy", "homogeneity")


@dataclass
class Haralick(Descriptor):
    """Statistics of grey-level co-occurrence (Haralick et al.), averaged over four directions.

    Parameters
    ----------
    distances : sequence of int
        Between the two pixels of a pair.
    levels : int
        The grey levels that the image's range is divided into.
    """

    distances: Sequence[Annotated[int, Between(1)]] = (1, 2, 4)
    levels: Annotated[int, Between(2, 255)] = 16

    @property
    def feature_names(self) -> list[str]:
        return [f"{statistic}_d{distance}" for statistic in STATISTICS for distance in self.distances]

    def describe(self, image: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        values = (image if mask is None else image[mask]).astype(float)
        levels = ((image - values.min()) / (np.ptp(values) or 1) * self.levels).clip(0, self.levels - 1)
        if mask is not None:
            levels[~mask] = self.levels  # a level of their own, whose pairs are then dropped
        angles = np.arange(4) * np.pi / 4
        pairs = graycomatrix(levels.astype(np.uint8), self.distances, angles, self.levels + 1, symmetric=True)
        return np.concatenate([graycoprops(pairs[:-1, :-1], name).mean(axis=1) for name in STATISTICS])
