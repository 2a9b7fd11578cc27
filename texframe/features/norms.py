"""Normalises histograms, each image on its own."""

from collections import Counter

import numpy as np

from texframe.contracts import PatternOperator
from texframe.errors import unknown
from texframe.features.layout import Layout

NORMS = ("hellinger", "l2", "l1", "none")


def check_norm(norm: str) -> None:
    if norm not in NORMS:
        raise unknown("norm", norm, NORMS)


def normalise(values: np.ndarray, layout: Layout, norm: str, out: np.ndarray | None = None) -> np.ndarray:
    """Normalise along the last axis. Descriptors' vectors stay as they are, and empty histograms stay zero.

    Joined operators each get the same length, whatever their number of histograms, so that none drowns the rest.
    """
    out = np.empty(values.shape) if out is None else out
    out[...] = values
    if norm == "none":
        return out
    blocks = [block for block in layout.blocks if isinstance(block.member, PatternOperator)]
    members = len(layout.operator.members)
    histograms = Counter(block.position for block in blocks for _ in block.sizes)
    if norm == "l2":
        for position in histograms:
            own = [block.columns for block in blocks if block.position == position]
            vector = out[..., own[0].start : own[-1].stop]
            vector *= _inverse(np.sqrt(members * np.square(vector).sum(axis=-1, keepdims=True)))
        return out
    for block in blocks:
        for bins in block.histograms():
            histogram = out[..., bins]
            histogram *= _inverse(
                histogram.sum(axis=-1, keepdims=True) * (histograms[block.position] if members > 1 else 1)
            )
            if norm == "hellinger":
                np.sqrt(histogram, out=histogram)
    return out


def _inverse(totals: np.ndarray) -> np.ndarray:
    return 1 / np.maximum(totals, 1)
