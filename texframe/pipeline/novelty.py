"""Recognises vectors that are unlike all the training data."""

from typing import NamedTuple

import numpy as np

from texframe.errors import InputError
from texframe.pipeline.distances import squared_distances
from texframe.pipeline.fitting import Training

MAX_EXAMPLES = 2048
CHUNK = 1024


class Novelty(NamedTuple):
    """Strangeness is the distance to the nearest example, in units of the usual distance within that example's class."""

    examples: np.ndarray
    units: np.ndarray
    known: np.ndarray  # the sorted strangeness of training vectors, each without the examples of its own group

    @classmethod
    def fit(cls, training: Training) -> "Novelty":
        by_class = np.argsort(training.y, kind="stable")
        kept = by_class[np.linspace(0, len(by_class) - 1, min(len(by_class), MAX_EXAMPLES)).round().astype(int)]
        examples, y, groups = training.vectors[kept].astype(np.float32), training.y[kept], training.groups[kept]
        distances = squared_distances(*[examples.astype(np.float64)] * 2)
        distances[groups[:, None] == groups] = np.inf
        within = np.where(y[:, None] == y, distances, np.inf).min(axis=1)
        usable = np.isfinite(within)
        if not usable.any():
            return cls(examples, np.ones(len(y)), np.empty(0))
        # A few examples say little about a class's spread, so each class is drawn towards the overall one.
        logs = np.log(within[usable] + 1e-12)
        pooled = (np.bincount(y[usable], logs, y.max() + 1) + 5 * logs.mean()) / (
            np.bincount(y[usable], None, y.max() + 1) + 5
        )
        units = np.exp(pooled)[y]
        return cls(examples, units, np.sort((distances / units).min(axis=1)[usable]))

    def strangeness(self, vectors: np.ndarray) -> np.ndarray:
        examples = self.examples.astype(np.float64)
        chunks = (vectors[start : start + CHUNK] for start in range(0, len(vectors), CHUNK))
        return np.concatenate([(squared_distances(chunk, examples) / self.units).min(axis=1) for chunk in chunks])

    def threshold(self, rate: float) -> float:
        """The strangeness that this share of the known classes' images exceeds."""
        if not 0 < rate < 1:
            raise InputError(f"the reject rate is a share of false alarms between 0 and 1, such as 0.05, not {rate}")
        if not len(self.known):
            raise InputError("this model cannot reject: no class had two independent training images")
        return float(np.quantile(self.known, 1 - rate, method="weibull"))
