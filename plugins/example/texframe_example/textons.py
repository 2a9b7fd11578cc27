from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.cluster.vq import kmeans, vq

from texframe import Between, PatternOperator, Sample

MAX_IMAGES, PATCHES_AN_IMAGE = 100, 40


@dataclass
class Textons(PatternOperator):
    """A dictionary of typical patches (Varma and Zisserman), learned from the training images.

    Parameters
    ----------
    words : int
        The patches in the dictionary. A pixel's code is the one nearest to the patch around it.
    radius : int
        How far a patch reaches from its centre.
    """

    words: Annotated[int, Between(2, 1000)] = 32
    radius: Annotated[int, Between(1, 5)] = 2
    tileable = True

    @property
    def margin(self) -> int:
        return self.radius

    @property
    def bins(self) -> list[int]:
        return [self.words]

    def fit(self, samples: Sequence[Sample], labels: np.ndarray, seed: int) -> None:
        rng, patches = np.random.default_rng(seed), []
        for at in rng.permutation(len(samples))[:MAX_IMAGES]:
            sample = samples[at]
            inside = self._patches(np.ones(sample.shape, bool) if sample.mask is None else sample.mask).all(axis=(2, 3))
            chosen = rng.permutation(np.flatnonzero(inside))[:PATCHES_AN_IMAGE]
            patches.append(_standardised(self._patches(sample.pixels())[np.unravel_index(chosen, inside.shape)]))
        found = np.concatenate(patches)
        self.dictionary_ = kmeans(found, found[rng.integers(len(found), size=self.words)], thresh=1e-3)[0]

    def codes(self, image: np.ndarray, means: Any = None, centre: Any = None) -> list[np.ndarray]:
        patches = self._patches(image)
        return [vq(_standardised(patches), self.dictionary_, check_finite=False)[0].reshape(patches.shape[:2])]

    def _patches(self, image: np.ndarray) -> np.ndarray:
        return sliding_window_view(image, (2 * self.radius + 1,) * 2)


def _standardised(patches: np.ndarray) -> np.ndarray:
    """One row a patch, free of its brightness and contrast."""
    rows = patches.reshape(-1, patches.shape[-1] ** 2).astype(float)
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
