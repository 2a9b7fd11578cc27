"""Joins images into groups."""

from collections.abc import Hashable, Sequence

import numpy as np


def linked_groups(*keys: Sequence[Hashable]) -> np.ndarray:
    """Number the images so that any two that share a key in any list, however indirectly, share a number."""
    parent = list(range(len(keys[0])))

    def root(image: int) -> int:
        while parent[image] != image:
            parent[image] = parent[parent[image]]
            image = parent[image]
        return image

    for listed in keys:
        first: dict[Hashable, int] = {}
        for image, key in enumerate(listed):
            if key is not None:
                parent[root(image)] = root(first.setdefault(key, image))
    return np.array([root(image) for image in range(len(parent))], int)
