"""Examples of good cells, and how far another cell lies from them."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from texframe.distances import NearestExample
from texframe.features.layout import Layout
from texframe.features.tiles import Tile
from texframe.models.defects.cells import Patch
from texframe.models.scaling import Scaling

AXES = 128
DAMPED_FROM = 3  # times the features' mean variance
REST_WEIGHT = 0.6
LEAST_DISTANCE = 1e-3  # squared, as a share of the total variance: below it, distances are rounding errors


class JudgedPatch(NamedTuple):
    cells: Tile
    present: np.ndarray
    distances: np.ndarray  # of the cells that are present


@dataclass(eq=False)
class Bank:
    """A cell's squared distance has two parts: to the nearest example along the good cells' principal axes, and from
    the space that those axes span. The second sees what no good cell has, and spares a search in all the features.

    Good cells vary most with light and position, which say little about defects, so the longest axes are damped.
    """

    offset: np.ndarray
    factor: np.ndarray  # with the offset, it centres the good cells at a total variance of 1
    axes: np.ndarray  # of shape (features, axes)
    damping: np.ndarray
    examples: np.ndarray  # along the damped axes

    @classmethod
    def fit(cls, vectors: np.ndarray, layout: Layout, seed: int) -> "Bank":
        from sklearn.utils.extmath import randomized_svd

        scaling, offset = Scaling.fit(vectors, layout), vectors.mean(axis=0)
        factor = (np.ones(len(offset)) if scaling is None else scaling.factor).astype(np.float32)
        centred = (vectors - offset) * factor
        deviation = np.sqrt(np.vdot(centred, centred) / len(centred)) or 1
        centred /= deviation
        # Axes that spanned all the examples would fit their noise.
        count = max(1, min(AXES, len(vectors) // 4, len(offset)))
        _, lengths, axes = randomized_svd(centred, count, n_iter=2, random_state=seed)
        damping = (1 + lengths**2 / len(vectors) * len(offset) / DAMPED_FROM) ** -0.5
        return cls(offset, factor / deviation, np.ascontiguousarray(axes.T), damping, centred @ axes.T * damping)

    def judge(self, patch: Patch) -> JudgedPatch:
        return JudgedPatch(patch.cells, patch.present, self.distances(patch.vectors))

    def distances(self, vectors: np.ndarray) -> np.ndarray:
        centred = (vectors - self.offset) * self.factor
        along = centred @ self.axes
        rest = np.einsum("ij,ij->i", centred, centred) - np.einsum("ij,ij->i", along, along)
        squared = self._nearest.distances(along * self.damping) + REST_WEIGHT * rest
        return np.sqrt(np.maximum(squared, LEAST_DISTANCE))

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _nearest(self) -> NearestExample:
        return NearestExample(self.examples)
