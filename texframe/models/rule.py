"""Fitted classifiers as plain arrays, and the one routine that predicts from them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from texframe.distances import DISTANCES, similarities
from texframe.models.class_scores import best_columns, with_winner

CHUNK_VALUES = 2**21


@dataclass(eq=False)
class DecisionRule:
    """What a classifier learned, for k classes. One that sets it as ``rule_`` is saved without scikit-learn.

    Parameters
    ----------
    scheme : {"classes", "pairs", "neighbours"}
        With "classes", the scores are ``X @ weights.T + intercept``. With "pairs", each pair of classes i < j votes
        for i where its margin is positive. With "neighbours", the nearest vectors of the basis vote.
    intercept : ndarray
        Of shape (k,), or (k, k) with the pair i, j above the diagonal.
    weights : ndarray, optional
        A row for each class. For pairs, a row for each pair in the order of ``numpy.triu_indices``; or with a basis,
        ``weights[j, s]`` is the pull of basis vector s towards its own class against class j.
    basis, basis_classes : ndarray, optional
        Training vectors and their classes, sorted by class.
    kernel : {"linear", "rbf", "chi2", "intersection"}
        For neighbours, "rbf" stands for Euclidean distance.
    gamma : float
        The "rbf" and "chi2" kernels are exp(−gamma · distance).
    neighbours : int
    """

    scheme: Literal["classes", "pairs", "neighbours"]
    intercept: np.ndarray
    weights: np.ndarray | None = None
    basis: np.ndarray | None = None
    basis_classes: np.ndarray | None = None
    kernel: str = "linear"
    gamma: float = 1.0
    neighbours: int = 1

    @property
    def n_classes(self) -> int:
        return len(self.intercept)

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """Scores of shape (vectors, k); the largest in each row is the prediction."""
        if self.scheme == "classes":
            assert self.weights is not None
            return vectors @ self.weights.T + self.intercept
        rows = max(1, CHUNK_VALUES // max(self.n_classes**2, 0 if self.basis is None else len(self.basis)))
        return np.concatenate(
            [self._scores(vectors[start : start + rows]) for start in range(0, len(vectors) or 1, rows)]
        )

    def pair_scores(self, similarity: np.ndarray) -> np.ndarray:
        """Scores from the kernel between each vector and the basis."""
        assert self.weights is not None
        margins = np.empty((self.n_classes, self.n_classes, len(similarity)))
        for own, members in enumerate(self._members()):
            np.matmul(self.weights[:, members], similarity[:, members].T, out=margins[own])
        margins += self.intercept[:, :, None]
        return _vote(margins)

    def _scores(self, vectors: np.ndarray) -> np.ndarray:
        if self.basis is None:
            margins, pairs = (
                np.zeros((self.n_classes, self.n_classes, len(vectors))),
                np.triu_indices(self.n_classes, 1),
            )
            margins[pairs] = self.weights @ vectors.T + self.intercept[pairs][:, None]
            return _vote(margins)
        if self.scheme == "pairs":
            return self.pair_scores(similarities(vectors, self.basis, self.kernel, self.gamma))
        assert self.basis_classes is not None
        distances = DISTANCES[self.kernel](vectors, self.basis)
        nearest = np.stack([distances[:, members].min(axis=1) for members in self._members()], axis=1)
        voters = self.basis_classes[distances.argpartition(self.neighbours - 1, axis=1)[:, : self.neighbours]]
        votes = (voters[:, :, None] == np.arange(self.n_classes)).sum(axis=1)
        scores = -np.log(nearest + 1e-12)
        return with_winner(scores, best_columns(votes, scores))

    def _members(self) -> list[slice]:
        assert self.basis_classes is not None
        starts = np.searchsorted(self.basis_classes, np.arange(self.n_classes + 1)).tolist()
        return list(map(slice, starts[:-1], starts[1:]))


def _vote(pulls: np.ndarray) -> np.ndarray:
    """A class scores its worst margin, which is positive only if it beats every other class."""
    margins = pulls - pulls.swapaxes(0, 1)
    winners = best_columns((margins > 0).sum(axis=1).T, margins.sum(axis=1).T)
    margins[np.diag_indices(len(margins))] = np.inf
    return with_winner(margins.min(axis=1).T, winners)
