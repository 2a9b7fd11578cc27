"""Kernels and distances between two sets of vectors."""

from typing import TYPE_CHECKING

import numpy as np

from texframe.runtime.kernels import load_kernel
from texframe.runtime.threads import parallel_map

BLOCK = 64  # vectors that stay in cache while all the others pass
CHUNK = 1024

if TYPE_CHECKING:
    from texframe.models import _distances as _kernel
else:
    _kernel = load_kernel("texframe.models._distances")


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Σ (a − b)² for every row a of the first and b of the second."""
    distances = first @ second.T
    distances *= -2
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    return np.maximum(distances, 0, out=distances)


class NearestExample:
    """Finds each vector's least squared distance to an example, in that example's unit.

    Two more columns carry the squared lengths, so one matrix product gives all the distances.
    """

    def __init__(self, examples: np.ndarray, units: np.ndarray | float = 1.0) -> None:
        squares = np.einsum("ij,ij->i", examples, examples)
        self.terms = np.vstack([-2 * examples.T, squares, np.ones_like(squares)])
        self.terms /= units

    def distances(self, vectors: np.ndarray) -> np.ndarray:
        squares = np.einsum("ij,ij->i", vectors, vectors)
        rows = np.column_stack([vectors, np.ones_like(squares), squares])
        least = [(rows[start : start + CHUNK] @ self.terms).min(axis=1) for start in range(0, len(rows), CHUNK)]
        return np.maximum(np.concatenate(least), 0)


def chi_square_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Σ (a − b)² / (|a| + |b|), likewise."""
    return _blockwise(first, second, overlap=False)


DISTANCES = {"rbf": squared_distances, "chi2": chi_square_distances}
KERNELS = ("linear", "intersection", *DISTANCES)


def similarities(first: np.ndarray, second: np.ndarray, kernel: str, gamma: float) -> np.ndarray:
    """The matrix of one of `KERNELS`, as `DecisionRule` computes it."""
    if kernel == "linear":
        return first @ second.T
    if kernel == "intersection":
        return _blockwise(first, second, overlap=True)
    distances = DISTANCES[kernel](first, second)
    return np.exp(np.multiply(distances, -gamma, out=distances), out=distances)


def _blockwise(first: np.ndarray, second: np.ndarray, *, overlap: bool) -> np.ndarray:
    rows = np.ascontiguousarray(first, np.float64)

    def block(start: int) -> np.ndarray:
        columns = np.ascontiguousarray(second[start : start + BLOCK].T, np.float64)
        out = np.empty((len(rows), columns.shape[1]))
        _kernel.chi_square_or_overlap(out, rows, columns, overlap)
        return out

    return np.hstack(list(parallel_map(block, range(0, len(second), BLOCK))))
