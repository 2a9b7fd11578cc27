"""Adds up one operator's features over the slabs of a volume."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from texframe.core.contracts import Operator, Splitter
from texframe.core.errors import ImageError, blame
from texframe.data.volumes.interpolation import SliceInterpolator
from texframe.data.volumes.slabs import Slab
from texframe.features.cached import describe_samples
from texframe.features.pooling import Parts, Pooling, assigned_parts, pool
from texframe.features.tiles import Tile

MOST_COUNTS = 2**31 - 1  # in one histogram, which tables and norms hold in 32 bits
MOST_BATCH_VALUES = 2**22


class VolumeSums:
    """Takes slabs in order, and pools them by each of several splitters. Counts add up, and the rest is averaged."""

    def __init__(self, operator: Operator, ways: Sequence[Parts], n_features: int) -> None:
        self.operator, self.ways = operator, ways
        sizes = [1 if way.splitter is None else way.splitter.n_parts for way in ways]
        self.sums = [np.zeros((n_parts, n_features)) for n_parts in sizes]
        self.weights = [np.zeros(n_parts) for n_parts in sizes]

    def add(self, slab: Slab) -> None:
        raise NotImplementedError

    def results(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each splitter, its parts' features, and which parts have any voxels."""
        return [(self._features(*totals), totals[1] > 0) for totals in zip(self.sums, self.weights, strict=True)]

    def _features(self, sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if not self.operator.histogram_bins:
            return sums / np.maximum(weights, 1)[:, None]
        # A long video's counts are divided to fit, which leaves their shares as they are.
        largest = sums[:, : self.operator.histogram_bins[0]].sum(axis=1).max()
        return sums // max(1, math.ceil(largest / MOST_COUNTS))

    def _gather(self, poolings: Sequence[Pooling], presence: Sequence[np.ndarray], areas: np.ndarray) -> None:
        """Add pooled samples, which weigh by their areas. Any part past the splitter's own is dropped."""
        for sums, weights, (_, out), present in zip(self.sums, self.weights, poolings, presence, strict=True):
            own = present[:, : len(sums)] * areas[:, None]
            weights += own.sum(axis=0)
            sums += (out[:, : len(sums)] * (1 if self.operator.histogram_bins else own[..., None])).sum(axis=0)


class SumsOfSlabs(VolumeSums):
    """For an operator that takes volumes. Each slab gets the last slices of the one before, as its margin."""

    _overlap: Slab | None = None
    _interpolator: SliceInterpolator | None = None
    _least_shape: Sequence[int] = ()
    _is_deep_enough = False

    def add(self, slab: Slab) -> None:
        self._interpolator = self._interpolator or interpolator_for(self.operator, slab)
        for each in self._interpolator.add(slab) if self._interpolator else [slab]:
            self._add(each)

    def _add(self, slab: Slab) -> None:
        slab = slab if self._overlap is None else self._overlap.followed_by(slab)
        with blame(self.operator):
            self._least_shape = [2 * margin + 1 for margin in self.operator.margins(slab.spacing)]
        depth, height, width = self._least_shape
        if slab.shape[1] < height or slab.shape[2] < width:
            raise self._too_small(f"slices of {slab.shape[2]}×{slab.shape[1]} voxels are")
        self._overlap = slab[max(0, len(slab) - depth + 1) :] if depth > 1 else None
        if len(slab) < depth:
            return
        self._is_deep_enough = True
        if area := slab[depth // 2 : len(slab) - depth // 2].areas().sum():
            poolings = [
                Pooling(way, np.zeros((1, *sums.shape))) for way, sums in zip(self.ways, self.sums, strict=True)
            ]
            with blame(self.operator):
                dense = self.operator.volume_map(slab)
            self._gather(poolings, pool(dense, poolings), np.array([area]))

    def results(self) -> list[tuple[np.ndarray, np.ndarray]]:
        for slab in self._interpolator.finish() if self._interpolator else ():
            self._add(slab)
        if not self._is_deep_enough:
            raise self._too_small(f"a depth of {len(self._overlap or ())} is")
        return super().results()

    def _too_small(self, subject: str) -> ImageError:
        needed = "×".join(map(str, reversed(self._least_shape)))
        return ImageError(f"{subject} smaller than the operator, which needs {needed} voxels at this spacing")


def interpolator_for(operator: Operator, slab: Slab) -> SliceInterpolator | None:
    """None if the operator takes the slices as they are."""
    with blame(operator):
        ratio = 1 if slab.spacing is None else operator.interpolation(slab.spacing)
    return SliceInterpolator(slab.spacing, ratio) if slab.spacing and ratio > 1 else None


class SumsOfSlices(VolumeSums):
    """For a 2-D operator, which sees each slice as an image."""

    def add(self, slab: Slab) -> None:
        areas, together = slab.areas(), 1
        if slab.mask is None and slab.region is None:
            most = MOST_BATCH_VALUES // sum(sums.size for sums in self.sums)
            together = max(1, min(self.operator.batch_pixels // areas[0], self.operator.batch_samples, most))
        slices = np.flatnonzero(areas)
        for first in range(0, len(slices), together):
            batch = slices[first : first + together]
            poolings = self._poolings(len(batch), None if slab.region is None else slab.region[batch[0]])
            presence = describe_samples(self.operator, [slab.sample(at) for at in batch], poolings)
            self._gather(poolings, presence, areas[batch])

    def _poolings(self, n_slices: int, region: np.ndarray | None) -> list[Pooling]:
        """With a region, each has a further part for what lies outside it."""
        ways = self.ways if region is None else [Parts(_WithinRegion(way.splitter, region)) for way in self.ways]
        further = int(region is not None)
        return [
            Pooling(way, np.zeros((n_slices, len(sums) + further, sums.shape[1])))
            for way, sums in zip(ways, self.sums, strict=True)
        ]


@dataclass(repr=False)
class _WithinRegion(Splitter):
    """A splitter's parts within a region of one slice, and a last part for the rest. Nothing is hidden from view."""

    splitter: Splitter | None
    region: np.ndarray

    @property
    def n_parts(self) -> int:
        return 2 if self.splitter is None else self.splitter.n_parts + 1

    def assign(self, y: np.ndarray, x: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        tile, margin = Tile(y[0, 0], y[-1, 0] + 1, x[0, 0], x[0, -1] + 1), (len(self.region) - shape[0]) // 2
        parts = 0 if self.splitter is None else assigned_parts(self.splitter, tile, shape)
        return np.where(self.region[margin:, margin:][tile.area], parts, self.n_parts - 1)
