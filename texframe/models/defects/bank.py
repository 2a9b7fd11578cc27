"""Examples of good cells, and how far another cell lies from them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from texframe.distances import NearestExample
from texframe.features.layout import Layout
from texframe.features.tiles import Tile
from texframe.models.defects.cells import Patch
from texframe.models.defects.flawed_cells import FlawedCell
from texframe.models.scaling import Scaling

AXES = 128
DAMPED_FROM = 3  # times the features' mean variance
REST_WEIGHT = 0.6
LEAST_DISTANCE = 1e-3  # squared, as a share of the total variance: below it, distances are rounding errors
FLAW_RIDGE = 0.3  # times the features' mean variance
FLAW_WEIGHT = 0.1  # typical distances, for each deviation of the good cells along a flaw's direction
TYPICAL_STEP = 16  # every so many examples are measured against the others


class JudgedPatch(NamedTuple):
    cells: Tile
    present: np.ndarray
    distances: np.ndarray  # of the cells that are present
    likeness: np.ndarray  # to the drawn flaws


@dataclass(eq=False)
class Bank:
    """A cell's squared distance has two parts: to the nearest example along the good cells' principal axes, and from
    the space that those axes span. The second sees what no good cell has, and spares a search in all the features.

    Good cells vary most with light and position, which say little about defects, so the longest axes are damped.
    And a harmless mark may be as rare as a crack, so it also measures the step towards each drawn flaw.
    """

    offset: np.ndarray
    factor: np.ndarray  # with the offset, it centres the good cells at a total variance of 1
    axes: np.ndarray  # of shape (features, axes)
    damping: np.ndarray
    examples: np.ndarray  # along the damped axes
    flaw_axes: np.ndarray  # of shape (features, kinds of flaw)

    @classmethod
    def fit(cls, vectors: np.ndarray, flawed: Sequence[FlawedCell], layout: Layout, seed: int) -> "Bank":
        from sklearn.utils.extmath import randomized_svd

        scaling, offset = Scaling.fit(vectors, layout), vectors.mean(axis=0)
        factor = (np.ones(len(offset)) if scaling is None else scaling.factor).astype(np.float32)
        centred = (vectors - offset) * factor
        deviation = np.sqrt(np.vdot(centred, centred) / len(centred)) or 1
        centred /= deviation
        # Axes that spanned all the examples would fit their noise.
        count = max(1, min(AXES, len(vectors) // 4, len(offset)))
        _, lengths, axes = randomized_svd(centred, count, n_iter=2, random_state=seed)
        variances = lengths**2 / len(vectors) * len(offset)  # in the features' mean variance
        damping, axes = (1 + variances / DAMPED_FROM) ** -0.5, np.ascontiguousarray(axes.T)
        no_flaws = np.empty((len(offset), 0), np.float32)
        bank = cls(offset, factor / deviation, axes, damping, centred @ axes * damping, no_flaws)
        if not flawed:
            return bank
        kinds = sorted({cell.kind for cell in flawed})
        means = np.array([np.mean([cell.vector for cell in flawed if cell.kind == kind], axis=0) for kind in kinds])
        directions = _discriminants((means - offset) * bank.factor, centred, axes, variances)
        return replace(bank, flaw_axes=(FLAW_WEIGHT * bank._typical_distance(vectors) * directions).astype(np.float32))

    def judge(self, patch: Patch) -> JudgedPatch:
        return JudgedPatch(patch.cells, patch.present, *self.measure(patch.vectors))

    def measure(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's distance from the good cells, and its longest step towards a kind of flaw."""
        centred = (vectors - self.offset) * self.factor
        along = centred @ self.axes
        rest = np.einsum("ij,ij->i", centred, centred) - np.einsum("ij,ij->i", along, along)
        squared = self._nearest.distances(along * self.damping) + REST_WEIGHT * rest
        return np.sqrt(np.maximum(squared, LEAST_DISTANCE)), (centred @ self.flaw_axes).max(axis=1, initial=0)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _nearest(self) -> NearestExample:
        return NearestExample(self.examples)

    def _typical_distance(self, vectors: np.ndarray) -> float:
        """Of a good cell that is not among the examples."""
        probes = np.s_[::TYPICAL_STEP]
        if len(vectors) < 2:
            return 1.0
        others = replace(self, examples=np.delete(self.examples, probes, axis=0))
        return float(np.median(others.measure(vectors[probes])[0]))


def _discriminants(shifts: np.ndarray, centred: np.ndarray, axes: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """For each shift, Fisher's direction for telling it from the good cells, which get a deviation of 1 along it.

    Their covariance is taken to be even beyond the principal axes, so it need not be formed.
    """
    features, along = len(axes), shifts @ axes
    rest_variance = max(features - variances.sum(), 0) / max(features - len(variances), 1)
    directions = (shifts - along @ axes.T).T / (rest_variance + FLAW_RIDGE) + axes @ (
        along / (variances + FLAW_RIDGE)
    ).T
    least = np.sqrt(LEAST_DISTANCE / features) * np.linalg.norm(directions, axis=0)  # good cells may not vary at all
    deviations = np.maximum((centred @ directions).std(axis=0), least)
    return directions / np.where(deviations > 0, deviations, np.inf)
