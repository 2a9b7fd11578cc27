"""Normalises histograms, each image on its own."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from texframe.core.errors import unknown
from texframe.features.layout import Layout
from texframe.runtime.kernels import load_kernel

if TYPE_CHECKING:
    from texframe.features import _shares as _kernel
else:
    _kernel = load_kernel("texframe.features._shares")

NORMS = ("hellinger", "l2", "l1", "none")


def check_norm(norm: str) -> None:
    if norm not in NORMS:
        raise unknown("norm", norm, NORMS)


def normalise(values: np.ndarray, layout: Layout, norm: str, out: np.ndarray | None = None) -> np.ndarray:
    """Normalise along the last axis. Features that are not counts stay as they are, and empty histograms stay zero.

    Joined operators each get the same length, whatever their number of histograms, so that none drowns the rest.
    """
    out = np.empty(values.shape) if out is None else out
    if norm in ("none", "l2") or layout.measure_blocks:
        out[...] = values
    blocks = layout.count_blocks
    members, histograms = layout.joined_sizes, Counter(block.position for block in blocks for _ in block.bins)
    if norm == "l2":
        for position in histograms:
            own = [block.columns for block in blocks if block.position == position]
            vector = out[..., own[0].start : own[-1].stop]
            vector /= np.sqrt(members[position] * np.square(vector).sum(axis=-1, keepdims=True)).clip(1)
    elif norm != "none":
        counts, rows = np.ascontiguousarray(values).reshape(-1, layout.n_features), out.reshape(-1, layout.n_features)
        for block in blocks:
            for bins in block.histograms():
                _kernel.shares(
                    rows[:, bins],
                    counts[:, bins],
                    histograms[block.position] if members[block.position] > 1 else 1,
                    norm == "hellinger",
                )
    return out
