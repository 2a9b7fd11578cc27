"""Chooses a classifier's regularisation by cross-validation within the training set."""

from collections.abc import Callable, Iterator
from typing import Annotated

import numpy as np

from texframe import Between, grouped_folds, parallel_map

Cost = Annotated[float, Between(0, 1e12, above=True)] | None
# Given training rows, test rows and a parameter's values, yields the test rows' predictions at each value.
Path = Callable[[np.ndarray, np.ndarray, np.ndarray], Iterator[np.ndarray]]

COSTS = np.logspace(-1.1, 3.1, 8)
UNTUNED_COST = 100.0
MAX_ROWS = 3000
MIN_ROWS_A_CLASS = 15


def choose_cost(y: np.ndarray, groups: np.ndarray, seed: int, path_over: Callable[[np.ndarray], Path]) -> float:
    """The smallest of an SVM's costs that does best."""

    def scaled(rows: np.ndarray) -> Path:
        # The loss is a sum over the rows, so a sample needs a larger C to be regularised as much as the whole.
        path = path_over(rows)
        return lambda train, test, costs: path(train, test, costs * len(y) / len(rows))

    return choose(COSTS, y, groups, seed, scaled) or UNTUNED_COST


def choose(
    values: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    seed: int,
    path_over: Callable[[np.ndarray], Path],
    folds: int = 5,
) -> float | None:
    """The first value with the best balanced accuracy, if folds can be made. ``path_over`` gets the rows to use."""
    rows = _sample(y, groups, seed)
    splits = grouped_folds(y[rows], groups[rows], folds=folds, seed=seed)
    if not splits:
        return None
    path = path_over(rows)
    paths = [path(train, test, values) for train, test in splits]
    truth = y[rows][np.concatenate([test for _, test in splits])]
    sizes, losses = np.bincount(truth), []
    for _ in values:
        wrong = np.concatenate(list(parallel_map(next, paths))) != truth
        losses.append(round((1 / sizes[truth[wrong]]).sum(), 12))
        if not wrong.any():
            break
    return float(values[np.argmin(losses)])


def _sample(y: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """All rows or, past a few thousand, the same share of each class, from as many of its groups as possible."""
    if len(y) <= MAX_ROWS:
        return np.arange(len(y))
    rng, kept = np.random.default_rng(seed), []
    for label in range(y.max() + 1):
        rows = rng.permutation(np.flatnonzero(y == label))
        rows = rows[groups[rows].argsort(kind="stable")]
        turn = np.arange(len(rows)) - np.searchsorted(groups[rows], groups[rows])
        kept.append(
            rows[np.lexsort([rng.random(len(rows)), turn])][: max(MIN_ROWS_A_CLASS, len(rows) * MAX_ROWS // len(y))]
        )
    return np.sort(np.concatenate(kept))
