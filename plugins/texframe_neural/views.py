"""Shows a network each sample as a whole and, where that shrinks it much, in crops at full resolution too."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from texframe import Sample
from texframe_neural.levels import Levels
from texframe_neural.pictures import Picture, mask_coverage, picture_of

if TYPE_CHECKING:
    from texframe_neural.network import Network

# The crops' share of the features grows between these reductions, so that images of like size get like features.
CROPS_START, CROPS_FULL, CROPS_SHARE = 1.5, 2.5, 0.5


@dataclass(frozen=True)
class Viewer:
    """Describes samples that are about ``image_size``, all on one grid of cells."""

    network: Network
    image_size: tuple[int, int]
    input_shape: tuple[int, int]  # what the network gets
    crops: int
    turns: int

    @classmethod
    def of(cls, network: Network, image_size: tuple[int, int], size: int, crops: int, turns: int) -> Viewer:
        """Its input has about ``size``² pixels in the images' proportions, in whole strides."""
        stride = network.architecture.stride
        side, stretch = max(1, round(size / stride)), math.sqrt(image_size[0] / image_size[1])
        rows, columns = (min(max(1, round(side * each)), side**2) for each in (stretch, 1 / stretch))
        return cls(network, image_size, (rows * stride, columns * stride), crops, turns)

    def no_larger_than(self, shape: tuple[int, int]) -> Viewer:
        """At the same scale, for tiles of a scene that may be smaller than the images."""
        stride, (height, width) = self.network.architecture.stride, map(min, self.image_size, shape)
        rows, columns = (
            max(1, round(side * new / old / stride))
            for side, new, old in zip(self.input_shape, (height, width), self.image_size, strict=True)
        )
        return replace(self, image_size=(height, width), input_shape=(rows * stride, columns * stride))

    @property
    def grid(self) -> tuple[int, int]:
        (height, width), cell = self.input_shape, self.network.architecture.cell
        return height // cell, width // cell

    def describe(self, samples: Sequence[Sample], levels: Sequence[Levels]) -> np.ndarray:
        """Of shape (samples, rows, columns, features)."""
        pairs = list(zip(samples, levels, strict=True))
        vectors = self._cell_vectors([picture_of(*pair, self.input_shape) for pair in pairs])
        reduction = math.sqrt(math.prod(self.image_size) / math.prod(self.input_shape))
        share = float(np.interp(reduction, (CROPS_START, CROPS_FULL), (0, CROPS_SHARE)))
        if share and self.crops:
            for cells, pair in zip(vectors, pairs, strict=True):
                self._blend_in_crops(cells, *pair, share)
        return vectors

    def _cell_vectors(self, pictures: Sequence[Picture]) -> np.ndarray:
        """The mean over quarter turns, with each map turned back."""
        vectors = self.network.cell_vectors(pictures)
        for turn in range(1, self.turns):
            turned = self.network.cell_vectors([picture.turned(turn) for picture in pictures])
            vectors += (np.rot90(turned, -turn, (1, 2)) - vectors) / (turn + 1)
        return vectors

    def _blend_in_crops(self, cells: np.ndarray, sample: Sample, levels: Levels, share: float) -> None:
        """The grid is cut into regions, and one crop's mean vector stands for the fine texture of each."""
        regions, crops, shape = [], [], self.input_shape
        for region in product(*map(self._regions_along, self.image_size, shape, self.grid)):
            area = [
                slice(span.start * length // count, -(-span.stop * length // count))
                for span, length, count in zip(region, sample.shape, self.grid, strict=True)
            ]
            if crop := _crop_for(sample, (area[0], area[1]), shape):
                regions.append(region)
                crops.append(crop)
        described = self._cell_vectors([picture_of(crop, levels, shape) for crop in crops])
        for region, crop, vectors in zip(regions, crops, described, strict=True):
            weights = np.ones(self.grid) if crop.mask is None else mask_coverage(crop.mask, self.grid).clip(0)
            cells[region] += share * (np.tensordot(weights / weights.sum(), vectors) - cells[region])

    def _regions_along(self, length: int, crop: int, cells: int) -> list[slice]:
        count = max(1, min(self.crops, length // (2 * crop), cells))
        return [slice(cells * at // count, cells * (at + 1) // count) for at in range(count)]


def _crop_for(sample: Sample, area: tuple[slice, slice], shape: tuple[int, int]) -> Sample | None:
    """Around the middle of what the mask leaves of the area; None if it leaves nothing."""
    if sample.mask is None:
        centre = [(span.start + span.stop) // 2 for span in area]
    elif (inside := sample.mask[area]).any():
        row = _median_position(np.count_nonzero(inside, axis=1))
        centre = [area[0].start + row, area[1].start + _median_position(inside[row])]
    else:
        return None
    top, left = (
        max(0, min(middle - side // 2, length - side))
        for middle, side, length in zip(centre, shape, sample.shape, strict=True)
    )
    return sample.crop((slice(top, top + shape[0]), slice(left, left + shape[1])))


def _median_position(counts: np.ndarray) -> int:
    """Its count is never 0."""
    totals = counts.cumsum()
    return int(np.searchsorted(totals, totals[-1] / 2))
