"""Cuts an image into a grid of cells, and pools its dense maps into a vector for each."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from texframe.core.errors import ImageError, blame
from texframe.data.samples import load_forms
from texframe.data.sources import Mask, Source
from texframe.features.dense_maps import DenseMap
from texframe.features.layout import Layout
from texframe.features.norms import normalise
from texframe.features.tiles import Tile, cut_into_tiles
from texframe.limits import check_side
from texframe.runtime.memory import keep_freed_memory
from texframe.runtime.threads import parallel_map

# The view's side for training images of each side. A network shrinks the widest by half, which saves much time.
# Images of many megapixels are taken for the sake of small flaws, so they get a closer view.
VIEWS = {160: 160, 616: 616, 1400: 616, 2400: 400}
LEAST_VIEW, MOST_VIEW = min(VIEWS.values()), max(VIEWS.values())
USUAL_SIZES = (0.02, 0.98)  # as quantiles
VIEW_SLACK = 1.3  # an image may be so much larger than the view before it is tiled
LEAST_CELL = 4  # pixels; a map with finer cells is pooled like one of pixels
PIXEL_CELL = 12  # the side of a cell, for a map of pixels
PATCH_CELLS = 16  # along each side of what is pooled at once
LEAST_CELL_SHARE, LEAST_WINDOW_SHARE = 0.5, 0.7  # of their pixels, for a cell to be judged: fewer are too noisy

Outcome = TypeVar("Outcome")


class Grid(NamedTuple):
    """The pixels at which cells start and, last, the image's side."""

    rows: np.ndarray
    columns: np.ndarray

    @classmethod
    def over(cls, shape: Sequence[int], cells: Sequence[int]) -> "Grid":
        """Even cells. Each has the pixels whose centres lie in it, as in a `VectorMap`."""
        return cls(*(-((n - 2 * side * np.arange(n + 1)) // (2 * n)) for side, n in zip(shape, cells, strict=True)))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows) - 1, len(self.columns) - 1

    @property
    def image_shape(self) -> tuple[int, int]:
        return int(self.rows[-1]), int(self.columns[-1])

    def areas(self, mask: np.ndarray | None = None) -> np.ndarray:
        """The pixels that each cell has inside the mask."""
        if mask is None:
            return np.outer(np.diff(self.rows), np.diff(self.columns))
        bands = np.array([band.sum(axis=0) for band in np.split(mask, self.rows[1:-1])])
        return np.add.reduceat(bands, self.columns[:-1], axis=1)


class Patch(NamedTuple):
    """A rectangle of cells, with a vector for each that can be judged."""

    cells: Tile
    present: np.ndarray
    vectors: np.ndarray


class View(NamedTuple):
    """The least and the most side of the square that a network is shown at once, whatever it resizes that to.

    Images within the training images' range of sizes fill the view, since the bank has seen all those scales.
    Others are seen at the nearest such scale, so a larger image is tiled.
    """

    least: int
    most: int

    @classmethod
    def of(cls, sizes: np.ndarray) -> "View":
        sides = np.sqrt(np.quantile(sizes.prod(axis=1), USUAL_SIZES))
        least, most = map(round, np.interp(sides, list(VIEWS), list(VIEWS.values())).tolist())
        return cls(min(least, most), most)

    def shape_for(self, shape: tuple[int, int]) -> tuple[int, int]:
        """The view in proportions that suit the image."""
        (height, width), side = shape, self.most
        if height * width <= VIEW_SLACK * side**2:
            zoom = max(1, self.least / math.sqrt(height * width))
            return round(height * zoom), round(width * zoom)
        short = min(shape) if min(shape) <= VIEW_SLACK * side else side
        return (short, side**2 // short) if height < width else (side**2 // short, short)


class Cells:
    """One image as cells. Their vectors are computed a patch at a time, so that a large image needs little memory."""

    def __init__(self, image: Source, mask: Mask, layout: Layout, view: View) -> None:
        keep_freed_memory()
        samples = dict(zip(layout.forms, load_forms(image, mask, layout.forms), strict=True))
        first = samples[layout.forms[0]]
        check_side(first.shape, layout.least_side)
        self.layout, self.maps = layout, []
        for block in layout.blocks:
            with blame(block.member):
                (sample,) = block.inputs([samples[block.form]])
                self.maps.append(block.member.scene_map(sample, view.shape_for(first.shape)))
        of_pixels = [max(1, round(length / PIXEL_CELL)) for length in first.shape]
        self.grid = Grid.over(first.shape, next(filter(None, map(_own_cells, self.maps)), of_pixels))
        self.areas = self.grid.areas(first.mask)
        self.is_inside = self.areas >= LEAST_CELL_SHARE * self.grid.areas()

    def map_patches(self, function: Callable[[Patch], Outcome]) -> Iterator[Outcome]:
        """Apply a function to each patch that has a cell to judge. There must be one."""

        def apply(cells: Tile) -> list[Outcome]:
            patch = self._patch(cells)
            return [function(patch)] if len(patch.vectors) else []

        tiles = cut_into_tiles(self.grid.shape, PATCH_CELLS, PATCH_CELLS)
        is_empty = True
        for outcomes in parallel_map(apply, [cells for cells in tiles if self.is_inside[cells.area].any()]):
            is_empty &= not outcomes
            yield from outcomes
        if is_empty:
            raise ImageError("it is too small for this operator, or its mask is too thin")

    def _patch(self, cells: Tile) -> Patch:
        values: np.ndarray = np.zeros((*cells.shape, self.layout.n_features), self.layout.value_type)
        present = self.is_inside[cells.area].copy()
        for block, dense in zip(self.layout.blocks, self.maps, strict=True):
            pool = _whole_cells if _own_cells(dense) else _soft_windows if dense.adds_up else _single_windows
            sums = values[..., block.columns]
            sums[:], weights = pool(dense, self.grid, cells, block.width, values.dtype)
            dense.finish(sums, weights)
            present &= weights > 0
        vectors = normalise(values[present], self.layout, "hellinger")
        return Patch(cells, present, vectors.astype(np.float32))


def _own_cells(dense: DenseMap) -> tuple[int, int] | None:
    """The rows and columns of a map's own cells, if they are large enough to be judged alone."""
    is_coarse = dense.grid and all(side >= LEAST_CELL * n for side, n in zip(dense.shape, dense.grid, strict=True))
    return dense.grid if is_coarse else None


def _whole_cells(dense: DenseMap, grid: Grid, cells: Tile, width: int, dtype: np.dtype) -> tuple[np.ndarray, ...]:
    """Each cell's sums and weight. Cells beyond the grid, or in the map's margin, are empty."""
    rows, columns = _edges(grid.rows, cells.top, cells.bottom), _edges(grid.columns, cells.left, cells.right)
    rows, columns = (
        (edges - dense.margin).clip(0, side) for edges, side in zip((rows, columns), dense.shape, strict=True)
    )
    sums, weights = np.zeros((1, math.prod(cells.shape), width), dtype), np.zeros(cells.shape)
    if rows[0] < rows[-1] and columns[0] < columns[-1]:
        numbers = np.arange(weights.size, dtype=np.uint16).reshape(cells.shape)
        regions = numbers.repeat(np.diff(rows), axis=0).repeat(np.diff(columns), axis=1)
        tile = dense.read(Tile(*rows[[0, -1]].tolist(), *columns[[0, -1]].tolist()))
        weights = tile.sum_into(sums, regions).reshape(cells.shape)
    return sums.reshape(*cells.shape, width), weights


def _soft_windows(dense: DenseMap, grid: Grid, cells: Tile, width: int, dtype: np.dtype) -> tuple[np.ndarray, ...]:
    """A cell alone has too few pixels for a histogram, so its neighbours join it, weighted 1, 2, 1 along each side."""
    around = Tile(cells.top - 1, cells.bottom + 1, cells.left - 1, cells.right + 1)
    sums, weights = map(_spread, _whole_cells(dense, grid, around, width, dtype))
    full_weight = 16 * math.prod(grid.image_shape) / math.prod(grid.shape)
    return sums, np.where(weights >= LEAST_WINDOW_SHARE * full_weight, weights, 0)


def _spread(values: np.ndarray) -> np.ndarray:
    values = values[:-2] + 2 * values[1:-1] + values[2:]
    return values[:, :-2] + 2 * values[:, 1:-1] + values[:, 2:]


def _single_windows(dense: DenseMap, grid: Grid, cells: Tile, width: int, dtype: np.dtype) -> tuple[np.ndarray, ...]:
    """For a map that does not add up: each cell is described together with its eight neighbours."""
    rows = _edges(grid.rows, cells.top - 1, cells.bottom + 1).tolist()
    columns = _edges(grid.columns, cells.left - 1, cells.right + 1).tolist()
    sums, weights = np.zeros((*cells.shape, width), dtype), np.zeros(cells.shape)
    for y, x in np.ndindex(cells.shape):
        window = dense.read(Tile(rows[y], rows[y + 3], columns[x], columns[x + 3]))
        weights[y, x] = window.sum_into(sums[None, None, y, x], None).item()
    return sums, weights


def _edges(edges: np.ndarray, first: int, stop: int) -> np.ndarray:
    return edges.take(range(first, stop + 1), mode="clip")
