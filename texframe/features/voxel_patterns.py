"""The base of operators that give each voxel of a volume a code, and their dense map."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from texframe.core.contracts import Operator
from texframe.core.errors import ImageError, InputError, blame
from texframe.data.pixels import intersection
from texframe.data.samples import Sample, blanked
from texframe.data.volumes.slabs import Slab, Spacing
from texframe.features.counting import count_codes
from texframe.features.dense_maps import DenseMap, MapTile
from texframe.features.tiles import Tile, cut_into_tiles

TILE_VOXELS = 3 * 2**20
Reach = tuple[int, int, int]


class VolumeOperator(Operator):
    """An operator that gives each voxel a code. texframe streams the volume, and counts the codes into histograms.

    Define ``histogram_bins``, ``feature_names``, `reaches` and `codes`.
    """

    takes = "volume"

    def reaches(self, spacing: Spacing | None) -> Sequence[Reach]:
        """The boxes around a voxel that its codes look at, each as its reach along z, y and x.

        A voxel counts only if all of them lie inside the volume and its mask.
        """
        raise NotImplementedError

    def codes(self, voxels: np.ndarray, spacing: Spacing | None) -> Sequence[np.ndarray]:
        """Code a piece of a grey volume.

        Parameters
        ----------
        voxels : ndarray of shape (z, y, x)
            Any integer or floating-point type, C-contiguous. Do not write to it.
        spacing : (float, float, float) or None
            Along z, y and x, in millimetres, if it is known.

        Returns
        -------
        sequence of ndarray
            For each histogram, integers from 0 to its length − 1, for all voxels but those in the `margins`.
        """
        raise NotImplementedError

    def margins(self, spacing: Spacing | None) -> Reach:
        z, y, x = map(max, zip(*self.reaches(spacing), strict=True))
        return z, y, x

    def volume_map(self, slab: Slab) -> DenseMap:
        return _VoxelCodeMap(self, slab)

    def dense_map(self, samples: Sequence[Sample]) -> DenseMap:
        raise ImageError(f"{self} describes whole volumes, and cannot map a 2-D image")


class _VoxelCodeMap(DenseMap):
    """A slab as seen along z: each position holds the codes of a column of voxels."""

    def __init__(self, operator: VolumeOperator, slab: Slab) -> None:
        self.operator, self.slab, self.margins = operator, slab, operator.margins(slab.spacing)
        self.depth, height, width = _inner_shape(slab.shape, self.margins)
        self.shape = height, width

    def tiles(self) -> list[Tile]:
        rows = TILE_VOXELS // (len(self.slab) * self.slab.shape[2])
        return cut_into_tiles(self.shape, max(rows, 8 * self.margins[1], 1), self.shape[1])

    def read(self, tile: Tile, *, local: bool = False) -> MapTile:
        _, down, across = self.margins
        piece = self.slab[:, tile.top : tile.bottom + 2 * down, tile.left : tile.right + 2 * across]
        voxels = blanked(np.ascontiguousarray(piece.planes[0]), piece.mask)
        with blame(self.operator):
            maps = list(map(np.asarray, self.operator.codes(np.ascontiguousarray(voxels), piece.spacing)))
        shape, histograms = (self.depth, *tile.shape), len(self.operator.histogram_bins)
        if len(maps) != histograms or any(codes.shape != shape or codes.dtype.kind not in "bui" for codes in maps):
            raise InputError(
                f"{self.operator} must return {histograms} integer code maps of shape {shape} for {voxels.shape} voxels"
            )
        return _VoxelCodes(self.operator, maps, self._counted(piece))

    def finish(self, sums: np.ndarray, weights: np.ndarray) -> None:
        """Counts stay counts until they are normalised."""

    def _counted(self, piece: Slab) -> np.ndarray | None:
        """The voxels of the region whose boxes all lie inside the mask."""
        counted = None if piece.region is None else _trimmed(piece.region, self.margins)
        for reach in () if piece.mask is None else self.operator.reaches(piece.spacing):
            counted = intersection(counted, _trimmed(_eroded(piece.mask, reach), np.subtract(self.margins, reach)))
        return counted


@dataclass
class _VoxelCodes(MapTile):
    operator: VolumeOperator
    maps: list[np.ndarray]
    counted: np.ndarray | None

    def sum_into(self, sums: np.ndarray, regions: np.ndarray | None) -> np.ndarray:
        start, sizes = 0, self.operator.histogram_bins
        for codes, bins in zip(self.maps, sizes, strict=True):
            if not _count(sums[:, :, start : start + bins], codes, regions, self.counted):
                raise InputError(f"{self.operator} returned codes outside 0 to {bins - 1}")
            start += bins
        return sums[:, :, : sizes[0]].sum(axis=2)

    def marks(self, feature: int) -> np.ndarray:
        """In the middle slice."""
        ends = np.cumsum(self.operator.histogram_bins)
        histogram, middle = int(ends.searchsorted(feature, "right")), len(self.maps[0]) // 2
        has_code = self.maps[histogram][middle] == feature - (ends[histogram - 1] if histogram else 0)
        return has_code if self.counted is None else has_code & self.counted[middle]


def _count(counts: np.ndarray, codes: np.ndarray, regions: np.ndarray | None, counted: np.ndarray | None) -> bool:
    """Add all slices to the counts of one sample. False if a code is out of range."""
    if codes.strides[2] > codes.strides[1]:  # codes that were made column by column are counted that way, uncopied
        codes, regions = codes.swapaxes(1, 2), None if regions is None else np.ascontiguousarray(regions.T)
        counted = None if counted is None else counted.swapaxes(1, 2)
    if counted is None:
        for_each_slice = as_strided(counts, (len(codes), *counts.shape[1:]), (0, *counts.strides[1:]))
        return count_codes(for_each_slice, codes, regions, None)
    slices = zip(codes, np.ascontiguousarray(counted), strict=True)
    return all(count_codes(counts, own, regions, inside) for own, inside in slices if inside.any())


def _inner_shape(shape: Sequence[int], margins: Any) -> list[int]:
    return [length - 2 * margin for length, margin in zip(shape, margins, strict=True)]


def _trimmed(array: np.ndarray, margins: Any) -> np.ndarray:
    return array[tuple(slice(margin, length - margin) for length, margin in zip(array.shape, margins, strict=True))]


def _eroded(inside: Any, reach: Reach) -> np.ndarray:
    """True where a whole box is inside, for the voxels whose box lies within the array."""
    for axis, radius in enumerate(reach):
        lines, length = inside.swapaxes(0, axis), inside.shape[axis] - 2 * radius
        shifted = (lines[first : first + length] for first in range(2 * radius + 1))
        inside = reduce(np.logical_and, shifted).swapaxes(0, axis)
    return inside
