"""Pools dense maps over every position of a sliding window, a row of windows at a time.

Each pixel is summed once, into a cell one step wide; a window is a running sum of cells. Beside the features, each cell
has a column for each block's weight.
"""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from texframe.core.errors import ImageError, InputError, blame
from texframe.data.samples import Form, Sample
from texframe.features.layout import Layout
from texframe.features.tiles import Tile, spans
from texframe.runtime.memory import keep_freed_memory
from texframe.runtime.threads import parallel_map, thread_count

MAX_HELD_BYTES = 2**30
PATCH_SIDE = 64  # pixels that are computed together, by default at least: fewer are mostly margin, and slow
MAX_PATCH_CELLS = 64  # along each side
RUN_PIXELS = 2**18  # of the patches that one task takes


class Axis(NamedTuple):
    """Cells and windows along one side of the image."""

    length: int
    step: int
    span: int  # cells in a window

    @classmethod
    def of(cls, length: int, window: int, step: int) -> "Axis":
        step = min(step, window)
        return cls(length, step, min(round(window / step), -(-length // step)))

    @property
    def cells(self) -> int:
        return -(-self.length // self.step)

    @property
    def windows(self) -> int:
        return self.cells - self.span + 1

    def centred_windows(self) -> np.ndarray:
        """For each pixel, the window whose centre is closest; near the edges, one that would lie past them."""
        starts = (np.arange(self.length) + 0.5) / self.step - self.span / 2
        return np.floor(starts + 0.5).astype(int)

    def halved(self, least: int) -> "Axis":
        """Windows of half the size, if that is at least so many pixels."""
        span = -(-self.span // 2)
        return self._replace(span=span) if span * self.step >= least else self

    def pixels(self, window: int) -> slice:
        return slice(window * self.step, min((window + self.span) * self.step, self.length))

    def patches(self, least: int) -> list[range]:
        """Runs of cells, about a third of a window long, and at least so many pixels."""
        cells = min(MAX_PATCH_CELLS, max(-(-least // self.step), round(self.span / 3)))
        return [range(first, min(first + cells, self.cells)) for first in range(0, self.cells, cells)]


class Scene:
    """One large image, with a dense map for each block of a layout. ``image_size`` is the training images'."""

    def __init__(self, samples: Mapping[Form, Sample], layout: Layout, image_size: tuple[int, int]) -> None:
        keep_freed_memory()
        self.layout, self.maps = layout, []
        for block in layout.blocks:
            with blame(block.member):
                self.maps.append(block.member.scene_map(block.inputs([samples[block.form]])[0], image_size))
        self.n_columns = layout.n_features + len(layout.blocks)

    def cell_rows(self, down: Axis, across: Axis, patch_side: int = PATCH_SIDE) -> Iterator[np.ndarray]:
        """The sums and weights of each row of cells, from the top."""
        patch_rows, dtype = down.patches(patch_side), np.dtype(self.layout.value_type)
        if (down.span + 2 * len(patch_rows[0])) * across.cells * self.n_columns * dtype.itemsize > MAX_HELD_BYTES:
            raise InputError(
                f"a step of {across.step} needs too much memory for this image and model; use a larger `step`"
            )
        patches = across.patches(patch_side)
        together = max(1, RUN_PIXELS // (len(patch_rows[0]) * down.step * len(patches[0]) * across.step))
        runs = [
            patches[first:stop]
            for first, stop in spans(len(patches), min(together, -(-len(patches) // thread_count())))
        ]
        for rows in patch_rows:
            band = np.zeros((len(rows), across.cells, self.n_columns), dtype)
            deque(parallel_map(partial(self._sum_patches, band, down, across, rows), runs), 0)
            yield from band

    def _sum_patches(self, band: np.ndarray, down: Axis, across: Axis, rows: range, patches: list[range]) -> None:
        """Statistics of the image are taken over each patch: the model saw those of one texture, not of a mixture."""
        for at, dense in enumerate(self.maps):
            height = _Piece.of(rows, down.step, dense.margin, dense.shape[0])
            if not dense.adds_up or height.is_empty:
                continue
            widths = [_Piece.of(columns, across.step, dense.margin, dense.shape[1]) for columns in patches]
            for _, alike in groupby((width for width in widths if not width.is_empty), _Piece.form):
                self._sum_alike(band, at, height, list(alike))

    def _sum_alike(self, band: np.ndarray, at: int, height: "_Piece", widths: list["_Piece"]) -> None:
        """One block's sums and weights, for neighbouring patches of one form."""
        block, first, last = self.layout.blocks[at], widths[0], widths[-1]
        patches, rows, columns = len(widths), len(height.cells), len(first.cells)
        tiles = [Tile(height.start, height.stop, width.start, width.stop) for width in widths]
        cells = height.pixel_cells()[:, None] * np.uint16(columns) + first.pixel_cells()
        sums = np.zeros((patches, rows * columns, block.width), band.dtype)
        weights = self.maps[at].sum_locally(tiles, sums, cells)
        by_patch = band[:, first.cells.start : last.cells.stop].reshape(rows, patches, columns, -1).swapaxes(0, 1)
        by_patch[..., block.columns] = sums.reshape(patches, rows, columns, -1)
        by_patch[..., self.layout.n_features + at] = weights.reshape(patches, rows, columns)


class WindowRow(NamedTuple):
    number: int
    values: np.ndarray  # each window's raw features
    present: np.ndarray  # which windows have any pixels


class SlidingWindow:
    """Running sums over the rows of cells, for windows of one size."""

    def __init__(self, scene: Scene, down: Axis, across: Axis) -> None:
        self.scene, self.layout, self.down, self.across = scene, scene.layout, down, across
        self.recent: deque[np.ndarray] = deque()
        self.column_sums: np.ndarray = np.zeros((across.cells, scene.n_columns), self.layout.value_type)
        self.top = 0

    def push(self, cell_row: np.ndarray) -> WindowRow | None:
        """Take the next row of cells, and return the row of windows that it completes, if any."""
        self.recent.append(cell_row)
        self.column_sums += cell_row
        if len(self.recent) < self.down.span:
            return None
        values, weights = np.split(self._slide_across(), [self.layout.n_features], axis=1)
        for at, (block, dense) in enumerate(zip(self.layout.blocks, self.scene.maps, strict=True)):
            if not dense.adds_up:
                weights[:, at] = [
                    self._sum_alone(at, window, sums) for window, sums in enumerate(values[:, block.columns])
                ]
            dense.finish(values[:, block.columns], weights[:, at])
        self.column_sums -= self.recent.popleft()
        self.top += 1
        return WindowRow(self.top - 1, values, weights.min(axis=1) > 0)

    def _slide_across(self) -> np.ndarray:
        sums, span = np.empty_like(self.column_sums[: self.across.windows]), self.across.span
        sums[0] = self.column_sums[:span].sum(axis=0)
        np.subtract(self.column_sums[span:], self.column_sums[:-span], out=sums[1:])
        for window in range(1, len(sums)):  # several times faster than a cumsum down the first axis
            sums[window] += sums[window - 1]
        return sums

    def _sum_alone(self, block: int, window: int, sums: np.ndarray) -> float:
        """For a map that does not add up. Returns the window's weight."""
        rows, columns = self.down.pixels(self.top), self.across.pixels(window)
        with suppress(ImageError):  # that window stays empty
            tile = self.scene.maps[block].read(Tile(rows.start, rows.stop, columns.start, columns.stop))
            return tile.sum_into(sums[None, None], None).item()
        return 0


class _Piece(NamedTuple):
    """A run of cells along one side, in a map that lacks the image's margins."""

    cells: range
    step: int
    start: int
    stop: int
    skipped: int  # pixels of its first cell that lie in the margin

    @classmethod
    def of(cls, cells: range, step: int, margin: int, length: int) -> "_Piece":
        first = cells.start * step - margin
        return cls(cells, step, max(first, 0), min(cells.stop * step - margin, length), max(-first, 0))

    @property
    def is_empty(self) -> bool:
        return self.start >= self.stop

    def form(self) -> tuple[int, int, int]:
        """Equal for pieces that have the same `pixel_cells`."""
        return len(self.cells), self.stop - self.start, self.skipped

    def pixel_cells(self) -> np.ndarray:
        return ((np.arange(self.stop - self.start) + self.skipped) // self.step).astype(np.uint16)
