"""Recognises vectors that are unlike all the training data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from texframe.core.errors import InputError
from texframe.distances import NearestExample, squared_distances
from texframe.models.example_search import ExampleSearch
from texframe.models.fitting import TrainingRows

FOLDS = 20
NEIGHBOURS = 4


@dataclass(eq=False)
class Novelty:
    """Scores a vector by its distance to the nearest example, over that example's distance to its own neighbours."""

    examples: np.ndarray
    units: np.ndarray
    known: np.ndarray  # the sorted scores of training vectors, each judged without its own fold

    @classmethod
    def fit(cls, training: TrainingRows, most: int) -> "Novelty":
        by_class = np.argsort(training.y, kind="stable")
        kept = by_class[np.linspace(0, len(by_class) - 1, min(len(by_class), most)).round().astype(int)]
        examples, groups = training.vectors[kept].astype(np.float32), training.groups[kept]
        distances = squared_distances(*[examples.astype(np.float64)] * 2)
        distances[groups[:, None] == groups] = np.inf
        folds = np.unique(groups, return_inverse=True)[1] % FOLDS
        # A few nearest in each fold hold each example's nearest outside any one fold, so one pass serves all folds.
        nearest = [_smallest(distances[:, folds == fold]) for fold in range(folds.max() + 1)]
        known = []
        for fold in range(len(nearest) if len(nearest) > 2 else 0):
            others = folds != fold
            units = _units(np.hstack(nearest[:fold] + nearest[fold + 1 :])[others])
            known.append((distances[~others][:, others] / units).min(axis=1))
        return cls(examples, _units(np.hstack(nearest)), np.sort(np.concatenate([[], *known])))

    @cached_property
    def _nearest(self) -> NearestExample:
        return NearestExample(self.examples.astype(np.float64), self.units)

    @cached_property
    def search(self) -> ExampleSearch:
        """For the windows of a map. It takes longer to prepare than a few images take to score."""
        return ExampleSearch(self.examples, self.units)

    def __getstate__(self) -> dict[str, np.ndarray]:
        """Without the cached copies, which are larger than the examples."""
        return self.arrays

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {"examples": self.examples, "units": self.units, "known": self.known}

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        return self._nearest.distances(vectors)

    def threshold(self, rate: float) -> float:
        """The score that this share of the known classes' images exceeds."""
        if not 0 < rate < 1:
            raise InputError(f"the reject rate is a share of false alarms between 0 and 1, such as 0.05, not {rate}")
        if not len(self.known):
            raise InputError("this model cannot reject: it had fewer than three independent training images")
        return exceeded_by(self.known, rate)


def exceeded_by(held_out: np.ndarray, rate: float) -> float:
    """The score that this share of new images exceeds, on average, if they are like the held-out ones."""
    return float(np.quantile(held_out, 1 - rate, method="weibull"))


def _smallest(distances: np.ndarray) -> np.ndarray:
    return np.sort(distances, axis=1)[:, :NEIGHBOURS].copy()


def _units(distances: np.ndarray) -> np.ndarray:
    """Each row's mean distance to its nearest neighbours, but not so small that it would blow up the scores."""
    nearest = np.ma.masked_invalid(_smallest(distances)).mean(axis=1).filled(1)
    return np.maximum(nearest, 0.01 * np.median(nearest) + 1e-12)
