"""The objective of Doshi and Schaefer's equations 9 and 10: relevance minus redundancy, in nats."""

import hashlib
from collections import deque
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from texframe import load_kernel, parallel_map, shared

if TYPE_CHECKING:
    from texframe_builtin.selectors import _information as _kernel
else:
    _kernel = load_kernel("texframe_builtin.selectors._information")
BINS, BLOCK = int(_kernel.BINS), int(_kernel.BLOCK)


class Objective(NamedTuple):
    relevance: np.ndarray  # each feature's mutual information with the labels
    redundancy: np.ndarray  # and with each other feature

    def phi(self, chosen: np.ndarray) -> float:
        if not len(chosen):
            return 0.0
        total = sum(self.redundancy[rows][:, chosen].sum(dtype=np.float64) for rows in np.array_split(chosen, 16))
        return float(self.relevance[chosen].mean() - total / len(chosen) ** 2)

    def greedy(self, count: int) -> np.ndarray:
        """Peng et al.'s mRMR: add the feature whose relevance most exceeds its mean redundancy with those chosen."""
        merit, load, chosen = self.relevance.copy(), np.zeros(len(self.relevance)), np.empty(count, np.int32)
        for step in range(count):
            feature = chosen[step] = (merit - load / max(step, 1)).argmax()
            merit[feature] = -np.inf
            load += self.redundancy[feature]
        return chosen


def equal_width_bins(X: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The bin of each sample in the range of each of these columns, which vary; one row a column."""
    binned = np.empty((len(columns), len(X)), np.uint8)
    for start in range(0, len(columns), BLOCK):
        values = X[:, columns[start : start + BLOCK]].T.astype(np.float64)
        values -= values.min(axis=1, keepdims=True)
        binned[start : start + BLOCK] = np.minimum(values / values.max(axis=1, keepdims=True) * BINS, BINS - 1)
    return binned


def objective_of(binned: np.ndarray, y: np.ndarray) -> Objective:
    key = hashlib.sha256(binned.data).digest(), y.tobytes()
    return shared((Objective, key), lambda: _objective(binned, y))


def _objective(binned: np.ndarray, y: np.ndarray) -> Objective:
    features, samples = binned.shape
    class_sizes = np.bincount(y)
    ranked, order = np.empty_like(binned), np.empty(binned.shape, np.int32)
    starts, entropy, relevance = np.zeros((features, BINS + 1), np.int32), np.empty(features), np.empty(features)

    def prepare(first: int) -> None:
        rows = slice(first, first + BLOCK)
        block = binned[rows]
        cells = (np.arange(len(block))[:, None] * BINS + block) * len(class_sizes) + y
        joint = np.bincount(cells.ravel(), minlength=len(block) * BINS * len(class_sizes)).reshape(len(block), BINS, -1)
        counts = joint.sum(axis=2)
        entropy[rows] = _entropy(counts, samples)
        relevance[rows] = (
            entropy[rows] + _entropy(class_sizes, samples) - _entropy(joint.reshape(len(block), -1), samples)
        )
        fullest_first = np.argsort(-counts, axis=1, kind="stable")
        ranked[rows] = np.take_along_axis(fullest_first.argsort(axis=1), block, axis=1)
        order[rows] = ranked[rows].argsort(axis=1, kind="stable")
        starts[rows, 1:] = np.take_along_axis(counts, fullest_first, axis=1).cumsum(axis=1)

    blocks, redundancy = range(0, features, BLOCK), np.empty((features, features), np.float32)
    for first in blocks:
        prepare(first)
    deque(
        parallel_map(lambda first: _kernel.fill_block(redundancy, ranked, order, starts, entropy, first), blocks[::-1]),
        0,
    )
    return Objective(relevance, redundancy)


def _entropy(counts: np.ndarray, samples: int) -> np.ndarray:
    sizes = np.arange(samples + 1)
    return np.log(samples) - (sizes * np.log(np.maximum(sizes, 1)))[counts].sum(axis=-1) / samples
