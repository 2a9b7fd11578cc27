"""Chooses a classifier's regularisation by cross-validation within the training set."""

from collections.abc import Callable
from functools import cache, partial
from typing import Annotated

import numpy as np

from texframe import Between, grouped_folds, parallel_map

Cost = Annotated[float, Between(0, 1e12, above=True)] | None
Predict = Callable[[float], np.ndarray]  # a fold's held-out predictions at a parameter's value
Prepare = Callable[[np.ndarray, np.ndarray], Predict]  # takes the fold's training and test rows

COSTS = np.logspace(-1.1, 3.1, 8)
UNTUNED_COST = 100.0
MAX_ROWS = 3000
MIN_ROWS_A_CLASS = 15
DIGITS = 12  # losses that agree in so many are equal


def choose_cost(y: np.ndarray, groups: np.ndarray, seed: int, prepare_for: Callable[[np.ndarray], Prepare]) -> float:
    """The smallest of an SVM's costs that does best."""

    def scaled(rows: np.ndarray) -> Prepare:
        unscaled = prepare_for(rows)

        def prepare(train: np.ndarray, test: np.ndarray) -> Predict:
            # The loss is a sum over the rows, so a sample needs a larger C to be regularised as much as the whole.
            predict = unscaled(train, test)
            return lambda cost: predict(cost * len(y) / len(rows))

        return prepare

    return choose(COSTS, y, groups, seed, scaled) or UNTUNED_COST


def choose(
    values: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    seed: int,
    prepare_for: Callable[[np.ndarray], Prepare],
    folds: int = 5,
) -> float | None:
    """The first value with the best balanced accuracy, if folds can be made. ``prepare_for`` gets the rows to use.

    A value is tried on the best one's hardest folds first, and given up if it loses as much there as that did in all.
    """
    rows = _sample(y, groups, seed)
    splits = grouped_folds(y[rows], groups[rows], folds=folds, seed=seed)
    if not splits:
        return None
    truths = [y[rows[test]] for _, test in splits]
    sizes, prepare = np.bincount(np.concatenate(truths)), prepare_for(rows)
    predictor = cache(lambda fold: prepare(*splits[fold]))

    def fold_loss(value: float, fold: int) -> float:
        return (1 / sizes[truths[fold][predictor(fold)(value) != truths[fold]]]).sum()

    best, least, waves = None, np.inf, [np.arange(len(splits))]
    for value in values.tolist():
        losses = np.zeros(len(splits))
        for wave in waves:
            if round(losses.sum(), DIGITS) < least:
                losses[wave] = list(parallel_map(partial(fold_loss, value), wave.tolist()))
        if (loss := round(losses.sum(), DIGITS)) < least:
            best, least, waves = value, loss, np.array_split(np.argsort(-losses, kind="stable"), 2)
    return best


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
