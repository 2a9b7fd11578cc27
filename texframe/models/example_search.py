"""Finds the novelty scores of a map's many windows without measuring each against every example."""

import numpy as np

from texframe.distances import squared_distances

AXES, POWER_ITERATIONS = 32, 2
RUN = 48  # consecutive windows overlap, so much the same few examples are near them all


class ExampleSearch:
    """Gives what `Novelty.scores` does.

    A vector's sketch is its coordinates on the examples' main axes, and the length of what those leave over. Two
    sketches are never further apart than their vectors, so most examples are ruled out by their sketches alone.
    """

    def __init__(self, examples: np.ndarray, units: np.ndarray) -> None:
        self.examples, self.units, doubles = examples, units, examples.astype(np.float64)
        self.axes = doubles[:: -(-len(examples) // AXES)].T
        for _ in range(POWER_ITERATIONS):
            self.axes = np.linalg.qr(doubles.T @ (doubles @ self.axes))[0]
        self.squares = np.einsum("ij,ij->i", doubles, doubles)
        self.sketches = self._sketches(doubles, self.squares)

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        squares = np.einsum("ij,ij->i", vectors, vectors)
        sketches = self._sketches(vectors, squares)
        runs = [slice(start, start + RUN) for start in range(0, len(vectors), RUN)]
        return np.concatenate([self._search(vectors[run], squares[run], sketches[run]) for run in runs])

    def _sketches(self, vectors: np.ndarray, squares: np.ndarray) -> np.ndarray:
        along = vectors @ self.axes
        return np.column_stack([along, np.sqrt(np.maximum(squares - np.einsum("ij,ij->i", along, along), 0))])

    def _search(self, vectors: np.ndarray, squares: np.ndarray, sketches: np.ndarray) -> np.ndarray:
        def against(chosen: np.ndarray, dtype: type) -> np.ndarray:
            products = vectors.astype(dtype, copy=False) @ self.examples[chosen].astype(dtype, copy=False).T
            return (squares[:, None] + self.squares[chosen] - 2 * products) / self.units[chosen]

        bounds = squared_distances(sketches, self.sketches)
        bounds /= self.units
        likeliest = np.unique(bounds.argmin(axis=1))
        scores = against(likeliest, np.float64).min(axis=1)
        may_be_nearer = (bounds < scores[:, None]).any(axis=0)
        may_be_nearer[likeliest] = False
        if len(rivals := np.flatnonzero(may_be_nearer)):
            # Single precision finds the nearest in half the time, and only those are measured in full.
            nearest = rivals[np.unique(against(rivals, np.float32).argmin(axis=1))]
            scores = np.minimum(scores, against(nearest, np.float64).min(axis=1))
        return np.maximum(scores, 0)
