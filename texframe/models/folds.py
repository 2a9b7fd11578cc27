"""Stratified folds that never divide a group."""

from collections.abc import Sequence

import numpy as np

from texframe.data.dataset import Split


def seed_of(seed: int, repeat: int = 0) -> int:
    """The seed of one repeat of a run."""
    return (seed * 100_003 + repeat) % 2**31


def groups_by_class(y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """How many groups each class occurs in."""
    numbers = np.unique(groups, return_inverse=True)[1]
    return np.bincount(np.unique(y * len(y) + numbers) // len(y))


def deal_folds(y: np.ndarray, groups: np.ndarray, folds: int, seed: int | Sequence[int]) -> np.ndarray:
    """Each row's fold. Groups of rare classes go first, each to the fold that has the least of its classes."""
    _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    group_of = first.argsort().argsort()[group_of]  # numbered by appearance, so their names make no difference
    totals, group_sizes = np.bincount(y), np.bincount(group_of)
    classes, ends = y[group_of.argsort(kind="stable")], group_sizes.cumsum()
    starts, weights = ends - group_sizes, 1 / totals[classes] ** 2
    shuffled = np.random.default_rng(seed).permutation(len(ends))
    rarest = np.minimum.reduceat(totals[classes], starts)
    order = shuffled[np.lexsort([-group_sizes[shuffled], rarest[shuffled]])]
    filled, sizes, fold_of = np.zeros((len(totals), folds)), [0] * folds, np.empty(len(ends), int)
    for group, start, end in np.c_[order, starts[order], ends[order]].tolist():
        # A matrix product would round equal folds differently, and differently on each processor.
        crowding = (weights[start:end, None] * filled.take(classes[start:end], axis=0)).sum(axis=0)
        fold = fold_of[group] = min(zip(crowding.tolist(), sizes, range(folds), strict=True))[2]
        for label in classes[start:end].tolist():
            filled[label, fold] += 1
        sizes[fold] += end - start
    return fold_of[group_of]


def grouped_folds(y: np.ndarray, groups: np.ndarray | None = None, *, folds: int = 5, seed: int = 0) -> list[Split]:
    """Shuffled, stratified splits for tuning within a training set. Every class is in every training side.

    Parameters
    ----------
    y : ndarray of int
        Classes, numbered from 0.
    groups : ndarray, optional
        Rows of one group, such as the parts of an image, share a fold.
    folds : int
        Fewer are made where a class has fewer groups. A class with a single group is never held out.
    seed : int

    Returns
    -------
    list of (train, test)
        Empty if fewer than two classes can be held out.
    """
    groups = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    counts = groups_by_class(y, groups)
    if np.count_nonzero(counts > 1) < 2:
        return []
    folds = min(folds, counts[counts > 1].min())
    fold_of = np.where(np.isin(groups, groups[counts[y] == 1]), -1, deal_folds(y, groups, folds, seed))
    splits = [Split(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(folds)]
    return [split for split in splits if len(split.test) and len(np.unique(y[split.train])) == np.count_nonzero(counts)]
