"""Puts features of arbitrary units on the scale of the histograms beside them."""

from typing import NamedTuple

import numpy as np

from texframe.features.layout import Layout


class Scaling(NamedTuple):
    """Standardises each operator that does not count, to the total variance that a counting one has."""

    offset: np.ndarray
    factor: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, layout: Layout) -> "Scaling | None":
        if not layout.measure_blocks:
            return None
        member = np.repeat([block.position for block in layout.blocks], [block.width for block in layout.blocks])
        member = np.tile(member, vectors.shape[1] // layout.n_features)
        is_measure = np.isin(member, [block.position for block in layout.measure_blocks])
        variance, mean = vectors.var(axis=0), vectors.mean(axis=0)
        histograms = len(np.unique(member[~is_measure]))
        spread = (variance[~is_measure].sum() / histograms if histograms else 0) or 1
        varies = variance > (1e-12 * mean) ** 2
        factor = np.sqrt(spread / np.bincount(member)[member] / np.where(varies, variance, np.inf))
        return cls(mean * is_measure, np.where(is_measure, factor, 1))

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.offset) * self.factor
