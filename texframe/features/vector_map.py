"""The dense map of a network or a filter bank: a vector for each cell of a grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from texframe.core.errors import ImageError, InputError
from texframe.data.samples import Sample
from texframe.features.counting import count_codes
from texframe.features.dense_maps import DenseMap, MapTile
from texframe.features.tiles import Tile, cut_into_tiles

TILE_CELLS, TILE_PIXELS = 32, 1024  # along each side
MARKED_SHARE = 0.15


class VectorMap(DenseMap):
    """A vector for each cell of a grid that covers the samples evenly. A region's features are its pixels' mean vector.

    So a cell weighs in a part, a mask or a window by the pixels that it has there.

    Parameters
    ----------
    samples : sequence of Sample
    vectors : ndarray of shape (samples, rows, columns, features)
        Or any object with that ``shape`` that can be sliced like one, and computes the cells that are asked for.
    """

    def __init__(self, samples: Sequence[Sample], vectors: Any) -> None:
        if len(vectors.shape) != 4 or vectors.shape[0] != len(samples) or 0 in vectors.shape:
            raise ValueError(
                f"a VectorMap needs the shape ({len(samples)}, rows, columns, features), not {vectors.shape}"
            )
        self.shape, self.mask, self.vectors = samples[0].shape, samples[0].mask, vectors
        self.grid: tuple[int, int] = vectors.shape[1:3]

    def tiles(self) -> list[Tile]:
        sides = [length * TILE_CELLS // cells for length, cells in zip(self.shape, self.grid, strict=True)]
        return cut_into_tiles(self.shape, *(min(max(side, 1), TILE_PIXELS) for side in sides))

    def read(self, tile: Tile, *, local: bool = False) -> MapTile:
        rows, columns = (
            (2 * np.arange(span.start, span.stop) + 1) * cells // (2 * length)  # the cell under each pixel's centre
            for span, cells, length in zip(tile.area, self.grid, self.shape, strict=True)
        )
        vectors = np.asarray(self.vectors[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], np.float64)
        cells = ((rows - rows[0]) * vectors.shape[2]).astype(np.uint32)[:, None] + (columns - columns[0]).astype(
            np.uint32
        )
        inside = None if self.mask is None else np.ascontiguousarray(self.mask[tile.area])
        return _VectorTile(vectors.reshape(len(vectors), -1, vectors.shape[3]), cells, inside)


@dataclass
class _VectorTile(MapTile):
    vectors: np.ndarray  # of shape (samples, cells, features)
    cells: np.ndarray  # each pixel's cell
    inside: np.ndarray | None

    def sum_into(self, sums: np.ndarray, regions: np.ndarray | None) -> np.ndarray:
        """The cells' numbers are counted like codes, and each vector is then weighted by its count."""
        if self.vectors.shape[2] != sums.shape[2]:
            raise InputError(
                f"an operator with {sums.shape[2]} feature names returned {self.vectors.shape[2]} features"
            )
        pixels = np.zeros((1, sums.shape[1], self.vectors.shape[1]))
        count_codes(pixels, self.cells, regions, self.inside)
        used = pixels[0].any(axis=0)
        sums[:] = pixels[0][:, used] @ self.vectors[:, used]
        if not np.isfinite(sums).all():
            raise ImageError("its operator returned NaN or infinity for it")
        return pixels.sum(axis=2).repeat(len(sums), axis=0)

    def marks(self, feature: int) -> np.ndarray:
        values = self.vectors[0, :, feature][self.cells]
        strong = values > np.quantile(values, 1 - MARKED_SHARE)
        return strong if self.inside is None else strong & self.inside
