"""Joins the images that must stay on one side of every fold: those of one given group, and copies."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import Literal

import numpy as np

Duplicates = Literal["near", "exact"]
COMMON_COPIES = 0.02  # the share of training images with a copy, past which test images are compared with each other


def linked_groups(*keys: Sequence[Hashable], pairs: Iterable[Sequence[int]] = ()) -> np.ndarray:
    """Number the images so that any two that share a key in any list, or a pair, however indirectly, share a number."""
    parent = list(range(len(keys[0])))

    def root(image: int) -> int:
        while parent[image] != image:
            parent[image] = parent[parent[image]]
            image = parent[image]
        return image

    for one, other in chain(*map(pairs_with_equal_keys, keys), pairs):
        parent[root(other)] = root(one)
    return np.array([root(image) for image in range(len(parent))], int)


def pairs_with_equal_keys(keys: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Each image with the first that has its key. None is no key."""
    first: dict[Hashable, int] = {}
    return [
        (first[key], image)
        for image, key in enumerate(keys)
        if key is not None and first.setdefault(key, image) != image
    ]


def near_pairs(signatures: np.ndarray, trainable: np.ndarray) -> np.ndarray:
    """Pairs of images that show the same piece of surface.

    Copies within a given test set change only its interval, so they are sought only where copies prove to be common.
    """
    from texframe.data.duplicates import find_copies  # its kernels are not needed to list or describe images

    is_trainable = np.isin(np.arange(len(signatures)), trainable)
    pairs = find_copies(signatures, is_trainable)
    if is_trainable.all() or len(np.intersect1d(pairs, trainable)) <= COMMON_COPIES * len(trainable):
        return pairs
    tested = np.flatnonzero(~is_trainable)
    return np.concatenate([pairs, tested[find_copies(signatures[tested])]])
