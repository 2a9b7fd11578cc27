"""Finds the copies among many signatures, with a bounded amount of work for each."""

from functools import partial

import numpy as np

from texframe.data.duplicates import kernels
from texframe.data.duplicates.proof import LEAST_CORRELATION, UNALIGNED, in_place, proven_correlations
from texframe.data.duplicates.signatures import SIGNATURE_BYTES
from texframe.runtime.threads import parallel_map

TASK_SIZE = 128
STRICT_CORRELATION = 0.85  # asked where a likeness is too common
LARGEST_SERIES = 16  # more images of one view are a crowd: likelier many parts than many shots of one
MOST_REFUSALS = 3  # of one image's candidates that lined up; its weaker ones would fare no better


def find_copies(signatures: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
    """Pairs of rows, as an (m, 2) array, that are proven to show the same piece of surface.

    Groups are the connected components of the pairs; a pair that other pairs already connect may be left out.
    With ``among``, a bool for each row, only pairs with at least one such row are sought.
    """
    count = len(signatures)
    among = np.ones(count, bool) if among is None else np.asarray(among, bool)
    if count < 2 or not among.any():
        return np.empty((0, 2), np.intp)
    if signatures.shape[1:] != (SIGNATURE_BYTES,) or among.shape != (count,):
        raise ValueError(f"expected {count} signatures of {SIGNATURE_BYTES} bytes, and a flag for each")
    signatures = np.ascontiguousarray(signatures)
    candidates = _candidates(signatures, among)
    correlations = np.full(candidates.shape[:2], np.nan)
    least = np.full(correlations.shape, LEAST_CORRELATION)
    pairs, groups = _join(signatures, candidates, correlations, least)
    if (suspect := _too_common(candidates, correlations, groups)).any():
        least[suspect] = STRICT_CORRELATION
        pairs, _ = _join(signatures, candidates, correlations, least)
    pairs = np.sort(pairs, axis=1).astype(np.intp)
    return pairs[np.lexsort(pairs.T[::-1])]


def _join(
    signatures: np.ndarray, candidates: np.ndarray, correlations: np.ndarray, least: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The candidates that correlate as ``least`` asks, as pairs, and the groups. Fills in ``correlations`` as needed.

    Every image's best candidate is tried first, then every second best, and so on. Two images that are in one group
    by then need no proof, so a group of copies costs little more than one proof a member.
    """
    groups, refusals, pairs = np.arange(len(signatures)), np.zeros(len(signatures), int), []
    for rows, known, needed in zip(candidates.swapaxes(0, 1), correlations.T, least.T, strict=True):
        # Padding names row −1 twice, so it is in one group too.
        wanted = (groups[rows[:, 0]] != groups[rows[:, 1]]) & (refusals < MOST_REFUSALS)
        new = np.flatnonzero(wanted & np.isnan(known))
        tasks = np.split(rows[new], range(TASK_SIZE, len(new), TASK_SIZE))
        known[new] = np.concatenate(list(parallel_map(partial(proven_correlations, signatures), tasks)))
        refusals += wanted & (known > UNALIGNED) & (known < needed)
        pairs.append(rows[wanted & (known >= needed), :2])
        groups = _merged(groups, pairs[-1])
    return np.concatenate(pairs), groups


def _candidates(signatures: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each image's likeliest copies among those before it. The rows in ``among`` come first, and only they are indexed.

    A candidate is seven numbers: the image, the other, the other's orientation, and a matching point (x, y) in each.
    """
    count = len(signatures)
    order = np.argsort(~among, kind="stable").astype(np.int64)
    index = kernels.voting.LandmarkIndex(signatures, order, int(among.sum()))
    parts = parallel_map(lambda at: index.candidates(at, min(at + TASK_SIZE, count)), range(0, count, TASK_SIZE))
    return np.concatenate(list(parts))


def _too_common(candidates: np.ndarray, correlations: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Marks the candidates whose likeness is too common to be trusted at the usual correlation.

    A crowd of images that line up without a shift, however weakly, probably shares a camera or a fixture. And a group
    of most of the images probably shares a printed pattern.
    """
    count, image, unshifted = len(groups), candidates[..., 0], in_place(candidates)
    lined_up = _merged(np.arange(count), candidates[unshifted & (correlations > UNALIGNED), :2])
    in_crowd = np.bincount(lined_up)[lined_up] > LARGEST_SERIES
    in_majority = np.bincount(groups)[groups] > max(count // 2, LARGEST_SERIES)
    return (in_crowd[image] & unshifted) | in_majority[image]


def _merged(groups: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Each row's group, named by its lowest row, once the groups of each pair are one."""
    groups = groups.copy()
    while np.diff(ends := groups[pairs]).any():
        np.minimum.at(groups, ends.max(axis=1), ends.min(axis=1))
        while not np.array_equal(further := groups[groups], groups):
            groups = further
    return groups
