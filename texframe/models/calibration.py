"""Turns scores into probabilities."""

import numpy as np


def probabilities(scores: np.ndarray, sharpness: float) -> np.ndarray:
    weights = np.exp(sharpness * (scores - scores.max(axis=1, keepdims=True)))
    return weights / weights.sum(axis=1, keepdims=True)


def fit_sharpness(scores: np.ndarray, y: np.ndarray) -> float:
    """Temperature scaling on held-out scores: the factor at which the top probability best predicts being right.

    Platt's soft targets keep a small or flawless sample from claiming certainty.
    """
    right = scores.argmax(axis=1) == y
    targets = np.where(right, (right.sum() + 1) / (right.sum() + 2), 1 / ((~right).sum() + 2))

    def loss(sharpness: float) -> float:
        top = probabilities(scores, sharpness).max(axis=1).clip(1e-12, 1 - 1e-12)
        return -(targets * np.log(top) + (1 - targets) * np.log1p(-top)).sum()

    lead = np.diff(np.sort(scores, axis=1)[:, -2:]).mean()
    return float(min(np.geomspace(0.05, 500, 150) / (lead or 1), key=loss))
