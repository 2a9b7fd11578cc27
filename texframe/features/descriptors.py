"""The base of operators that return one vector for a region, and their dense map."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from texframe.core.contracts import Operator
from texframe.core.errors import ImageError, InputError, blame
from texframe.data.samples import Sample
from texframe.features.dense_maps import DenseMap, MapTile
from texframe.features.tiles import Tile


class Descriptor(Operator):
    """An operator that returns its own vector, such as Gabor energies. Define ``feature_names`` and ``describe``."""

    def describe(self, image: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        """Describe an image, or the box around one of its parts or windows.

        Parameters
        ----------
        image : ndarray of shape (height, width), or (height, width, 3) if it ``takes`` "rgb"
            Pixels outside the mask are zero.
        mask : ndarray of bool or None
            The pixels to describe, if not all.

        Returns
        -------
        ndarray
            One finite number for each of ``feature_names``.
        """
        raise NotImplementedError

    def dense_map(self, samples: Sequence[Sample]) -> DenseMap:
        return _DescribedOnDemand(self, samples)


@dataclass
class _DescribedOnDemand(DenseMap, MapTile):
    """A descriptor's vectors do not add up, so its map keeps the pixels and describes each region when asked."""

    descriptor: Descriptor
    samples: Sequence[Sample]
    adds_up = False

    def __post_init__(self) -> None:
        self.shape = self.samples[0].shape

    def read(self, tile: Tile, *, local: bool = False) -> MapTile:
        return _DescribedOnDemand(self.descriptor, [sample.crop(tile.area) for sample in self.samples])

    def sum_into(self, sums: np.ndarray, regions: np.ndarray | None) -> np.ndarray:
        weights = np.zeros(sums.shape[:2])
        for at, region in np.ndindex(weights.shape):
            planes, mask = self.samples[at]
            if regions is not None:
                mask = regions == region if mask is None else (regions == region) & mask
            if mask is None or mask.any():
                sums[at, region], weights[at, region] = self._vector(_boxed(Sample(planes, mask))), 1
        return weights

    def marks(self, feature: int) -> None:
        return None

    def _vector(self, sample: Sample) -> np.ndarray:
        descriptor = self.descriptor
        with blame(descriptor):
            vector = np.asarray(descriptor.describe(sample.pixels(), sample.mask), np.float64)
        if vector.shape != (len(descriptor.feature_names),):
            raise InputError(
                f"{descriptor} has {len(descriptor.feature_names)} features, but returned shape {vector.shape}"
            )
        if not np.isfinite(vector).all():
            raise ImageError(f"{descriptor} returned NaN or infinity for it")
        return vector


def _boxed(sample: Sample) -> Sample:
    """The smallest box around the mask, without a mask if that fills it."""
    if sample.mask is None:
        return sample
    rows, columns = np.flatnonzero(sample.mask.any(axis=1)), np.flatnonzero(sample.mask.any(axis=0))
    box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    return Sample(sample.crop(box).planes, None if sample.mask[box].all() else sample.mask[box])
