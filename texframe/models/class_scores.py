"""Works on tables of scores, which have a row for each decision and a column for each class."""

import numpy as np


def best_columns(*criteria: np.ndarray) -> np.ndarray:
    """The column with the largest first criterion in each row; each later one settles the ties that remain."""
    running = np.ones(criteria[0].shape, bool)
    for criterion in criteria:
        values = np.where(running, criterion, -np.inf)
        running = values == values.max(axis=1, keepdims=True)
    return running.argmax(axis=1)


def with_winner(scores: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """Lift each vote's winner just above the other scores, where it is not there already."""
    rows = np.flatnonzero(scores.argmax(axis=1) != winners)
    top = scores[rows].max(axis=1)
    scores[rows, winners[rows]] = top + 1e-9 * (1 + np.abs(top))
    return scores


def class_leads(scores: np.ndarray) -> np.ndarray:
    """Each class's score less the best of the other classes'. Only a winner's is positive."""
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T[..., None]
    return scores - np.where(scores == first, second, first)


def ranking_scores(winners: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """A classifier without scores ranks the classes by its decisions alone."""
    return scores if scores.any() else np.equal.outer(winners, range(scores.shape[1])).astype(float)
