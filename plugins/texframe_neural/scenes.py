"""The cells of a large image, computed a tile at a time as they are asked for."""

from functools import lru_cache, partial
from itertools import pairwise, product
from threading import Lock
from typing import NamedTuple

import numpy as np

from texframe import Sample
from texframe_neural.levels import Levels
from texframe_neural.views import Viewer

OVERLAP = 1 / 4  # of a tile, at least: the cells at its edge lack context, and are taken from its neighbour
KEPT_ROWS = 3  # of tiles: a band of windows, read from left to right, touches two


class Span(NamedTuple):
    """One tile along one side of the scene."""

    pixels: range
    start: int  # its first cell
    own: range  # the cells that are nearer to its middle than to another tile's


class SceneCells:
    """Slices like an array of shape (1, rows, columns, features). Each tile is seen as a training image was."""

    def __init__(self, scene: Sample, levels: Levels, viewer: Viewer, n_features: int) -> None:
        self.down, self.across = map(_spans, scene.shape, viewer.image_size, viewer.grid)
        self.shape = 1, self.down[-1].own.stop, self.across[-1].own.stop, n_features
        self._tile = lru_cache(KEPT_ROWS * len(self.across))(partial(_own_cells, scene, levels, viewer))
        self._locks = {place: Lock() for place in product(self.down, self.across)}

    def __getitem__(self, key: tuple[slice, slice, slice]) -> np.ndarray:
        rows, columns = range(self.shape[1])[key[1]], range(self.shape[2])[key[2]]
        if rows.step != 1 or columns.step != 1:
            raise IndexError("the cells of a scene are read in whole rectangles")
        cells = np.zeros((1, len(rows), len(columns), self.shape[3]), np.float32)
        for (down, from_rows, to_rows), (across, from_columns, to_columns) in product(
            _pieces(self.down, rows), _pieces(self.across, columns)
        ):
            with self._locks[down, across]:  # a second thread waits for the tile, and does not compute it again
                tile = self._tile(down, across)
            if tile is not None:
                cells[0, to_rows, to_columns] = tile[from_rows, from_columns]
        return cells[key[0]]


def _spans(length: int, tile_length: int, tile_cells: int) -> list[Span]:
    cells = round(length * tile_cells / tile_length)
    steps = -(-(cells - tile_cells) // max(1, int(tile_cells * (1 - OVERLAP))))
    starts = [(cells - tile_cells) * step // max(steps, 1) for step in range(steps + 1)]
    borders = [0, *((before + after + tile_cells) // 2 for before, after in pairwise(starts)), cells]
    return [
        Span(range(start * length // cells, -(-(start + tile_cells) * length // cells)), start, range(*own))
        for start, own in zip(starts, pairwise(borders), strict=True)
    ]


def _pieces(spans: list[Span], wanted: range) -> list[tuple[Span, slice, slice]]:
    """Each span that owns wanted cells, with their places among its own and among the wanted."""
    overlaps = ((span, max(span.own.start, wanted.start), min(span.own.stop, wanted.stop)) for span in spans)
    return [
        (span, slice(start - span.own.start, stop - span.own.start), slice(start - wanted.start, stop - wanted.start))
        for span, start, stop in overlaps
        if start < stop
    ]


def _own_cells(scene: Sample, levels: Levels, viewer: Viewer, down: Span, across: Span) -> np.ndarray | None:
    """None if the mask leaves nothing of the tile."""
    tile = scene.crop((slice(down.pixels.start, down.pixels.stop), slice(across.pixels.start, across.pixels.stop)))
    if tile.mask is not None and not tile.mask.any():
        return None
    rows, columns = (slice(span.own.start - span.start, span.own.stop - span.start) for span in (down, across))
    return viewer.describe([tile], [levels])[0, rows, columns].copy()
