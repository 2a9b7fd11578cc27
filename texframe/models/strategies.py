"""Which vectors a split image gives for training, and which for its decision."""

from typing import Literal, NamedTuple

import numpy as np

from texframe.features.norms import normalise
from texframe.features.tables import Table

View = Literal["whole", "parts", "one part", "mean", "side by side"]


class Strategy(NamedTuple):
    name: str
    trains_on: View
    decides_from: View
    # Square roots of sparse histograms are biased, so Hellinger's norm cannot set parts against whole images.
    norm: str = "hellinger"


UNSPLIT = Strategy("none", "whole", "whole")
STRATEGIES = {
    strategy.name: strategy
    for strategy in [
        Strategy("mean", "parts", "mean"),
        Strategy("is", "parts", "parts"),
        Strategy("isr", "one part", "parts"),
        Strategy("es", "whole", "parts", "l2"),
        Strategy("ts", "parts", "whole", "l2"),
        Strategy("tsr", "one part", "whole", "l2"),
        Strategy("concat", "side by side", "side by side"),
    ]
}


class Rows(NamedTuple):
    """Vectors, and for each the position of its image among those asked for."""

    vectors: np.ndarray
    owners: np.ndarray


def rows_of(table: Table, images: np.ndarray, view: View, norm: str, seed: int = 0) -> Rows:
    """Parts that a mask leaves empty give no row."""
    layout, present = table.layout, table.present[images]
    if view in ("mean", "side by side"):
        owners = np.flatnonzero(present.any(axis=1))
        vectors = normalise(table.values[images[owners]], layout, norm)
        if view == "mean":
            return Rows(vectors.sum(axis=1) / present[owners].sum(axis=1, keepdims=True), owners)
        return Rows(vectors.reshape(len(owners), layout.n_parts * layout.n_features), owners)
    if view == "one part":
        lots = np.random.default_rng(seed).random(present.shape) + present
        present = present & (lots == lots.max(axis=1, keepdims=True))
    owners, parts = np.nonzero(present)
    return Rows(normalise(table.values[images[owners], parts], layout, norm), owners)
