"""Finds the copies among many signatures, with a bounded amount of work for each."""

import numpy as np

from texframe.data.duplicates.proof import is_copy
from texframe.data.duplicates.signatures import SIGNATURE_BYTES
from texframe.runtime.kernels import load_kernel
from texframe.runtime.threads import parallel_map

_voting = load_kernel("texframe.data.duplicates._voting")

TASK_SIZE = 256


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

    def proven(candidates: np.ndarray) -> np.ndarray:
        return candidates[[is_copy(signatures, candidate) for candidate in candidates], :2]

    # Every image's best candidate is tried first, then every second best, and so on. Those that are in one
    # group by then need no proof, so a group of copies costs little more than one proof a member.
    groups, pairs = np.arange(count), np.empty((0, 2), np.intp)
    for candidates in _candidates(signatures, among).swapaxes(0, 1):
        wanted = candidates[groups[candidates[:, 0]] != groups[candidates[:, 1]]]
        for found in parallel_map(proven, [wanted[at : at + TASK_SIZE] for at in range(0, len(wanted), TASK_SIZE)]):
            pairs = np.concatenate([pairs, found])
        groups = _merged(groups, pairs)
    return np.unique(np.sort(pairs, axis=1), axis=0)


def _candidates(signatures: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each image looks among those before it. The rows in ``among`` come first, and only they are indexed."""
    count = len(signatures)
    order = np.argsort(~among, kind="stable").astype(np.int64)
    index = _voting.LandmarkIndex(signatures, order, np.count_nonzero(among))
    parts = parallel_map(lambda at: index.candidates(at, min(at + TASK_SIZE, count)), range(0, count, TASK_SIZE))
    return np.concatenate(list(parts))


def _merged(groups: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Each row's group, named by its lowest row, once the groups of each pair are one."""
    while (ends := groups[pairs])[:, 0].tolist() != ends[:, 1].tolist():
        np.minimum.at(groups, ends.max(axis=1), ends.min(axis=1))
        while not np.array_equal(further := groups[groups], groups):
            groups = further
    return groups
