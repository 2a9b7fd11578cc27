"""The features of every position of a sliding window, a row at a time.

The image is cut into cells one step wide. Each pixel is counted once, into its cell; a window is a running sum of cells.
"""

from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from texframe.contracts import Descriptor, PatternOperator
from texframe.data.pictures import Picture
from texframe.errors import ImageError, InputError
from texframe.features.coding import Coder, Tile, count_codes, means_from
from texframe.features.describer import describe_region
from texframe.features.layout import Block, Layout
from texframe.parallel import parallel_map

MAX_HELD_VALUES = 2**28
PATCH_SIDE = 64  # pixels that are coded together, at least: fewer would be mostly margin
MAX_PATCH_CELLS = 64  # along each side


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

    def nearest_windows(self) -> np.ndarray:
        """For each pixel, the window whose centre is closest."""
        starts = (np.arange(self.length) + 0.5) / self.step - self.span / 2
        return np.floor(starts + 0.5).astype(int).clip(0, self.windows - 1)

    def pixels(self, window: int) -> slice:
        return slice(window * self.step, (window + self.span) * self.step)

    def patches(self) -> list[range]:
        """Runs of cells, about a third of a window long."""
        cells = min(MAX_PATCH_CELLS, max(-(-PATCH_SIDE // self.step), round(self.span / 3)))
        return [range(first, min(first + cells, self.cells)) for first in range(0, self.cells, cells)]


class _CellCounter:
    """Counts one pattern operator's codes into cells.

    An operator's image statistics are taken over the three by three patches around each patch, about a window: the
    model saw those of one texture, not of the mixture.
    """

    def __init__(self, block: Block, picture: Picture, down: Axis, across: Axis) -> None:
        assert isinstance(block.member, PatternOperator)
        self.block, self.down, self.across = block, down, across
        self.coder = coder = Coder(block.member, picture, block.channels)
        self.rows, self.columns = down.patches(), across.patches()
        self.whole = None if block.member.tileable else coder.codes(coder.tiles()[0], coder.means())
        self.sums = None
        if block.member.needs_means and self.whole is None:
            tiles = {at: self._tile(*at) for at in product(range(len(self.rows)), range(len(self.columns)))}
            tiles = {at: tile for at, tile in tiles.items() if min(tile.shape) > 0}
            sums = np.array(list(parallel_map(coder.sums, tiles.values())))
            self.sums = np.zeros((len(self.rows) + 2, len(self.columns) + 2, sums.shape[1]), object)
            self.sums[1:, 1:][tuple(np.transpose(list(tiles)))] = sums

    def count(self, band: np.ndarray, row: int, column: int) -> None:
        tile, margin, columns = self._tile(row, column), self.coder.margin, self.columns[column]
        if min(tile.shape) <= 0:
            return
        if self.whole is None:
            around = None if self.sums is None else self.sums[row : row + 3, column : column + 3].sum(axis=(0, 1))
            maps = self.coder.codes(tile, None if around is None else means_from(around))
        else:
            maps = [codes[tile.area] for codes in self.whole]
        down = (np.arange(tile.top, tile.bottom) + margin) // self.down.step - self.rows[row].start
        across = (np.arange(tile.left, tile.right) + margin) // self.across.step - columns.start
        cells = (down * len(columns)).astype(np.uint16)[:, None] + across.astype(np.uint16)
        counted = self.coder.counted(tile)
        for codes, bins in zip(maps, self.block.histograms(), strict=True):
            counts = np.zeros((1, len(band) * len(columns), bins.stop - bins.start), np.uint32)
            count_codes(self.coder.operator, counts, codes, cells, counted)
            band[:, columns.start : columns.stop, bins] = counts.reshape(len(band), len(columns), -1)

    def _tile(self, row: int, column: int) -> Tile:
        def edges(cells: range, step: int, length: int) -> tuple[int, int]:
            return max(cells.start * step - self.coder.margin, 0), min(cells.stop * step - self.coder.margin, length)

        height, width = self.coder.shape
        return Tile(
            *edges(self.rows[row], self.down.step, height), *edges(self.columns[column], self.across.step, width)
        )


def window_rows(picture: Picture, layout: Layout, down: Axis, across: Axis) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each row of windows, their raw features, and which of them have any pixels."""
    rows, columns = down.patches(), across.patches()
    if (down.span + 2 * len(rows[0])) * across.cells * layout.n_features > MAX_HELD_VALUES:
        raise InputError(f"a step of {across.step} needs too much memory for this image and model; use a larger --step")
    patterns = [block for block in layout.blocks if isinstance(block.member, PatternOperator)]
    counters = [_CellCounter(block, picture, down, across) for block in patterns]
    recent: deque[np.ndarray] = deque()
    column_sums, top = np.zeros((across.cells, layout.n_features), np.uint32), 0
    for row, cells in enumerate(rows):
        band = np.zeros((len(cells), across.cells, layout.n_features), np.uint32)
        deque(parallel_map(partial(_count_patch, counters, band, row), range(len(columns))), 0)
        for cell_row in band:
            recent.append(cell_row)
            column_sums += cell_row
            if len(recent) < down.span:
                continue
            running = column_sums.cumsum(axis=0, dtype=np.uint32)
            values = running[across.span - 1 :].copy()
            values[1:] -= running[: -across.span]
            present = np.ones(across.windows, bool)
            for block in patterns:
                present &= values[:, next(block.histograms())].any(axis=1)
            if layout.descriptor_blocks:
                values = values.astype(np.float64)
                _describe_windows(values, present, picture, layout, down.pixels(top), across)
            yield values, present
            column_sums -= recent.popleft()
            top += 1


def _count_patch(counters: list[_CellCounter], band: np.ndarray, row: int, column: int) -> None:
    for counter in counters:
        counter.count(band, row, column)


def _describe_windows(
    values: np.ndarray, present: np.ndarray, picture: Picture, layout: Layout, rows: slice, across: Axis
) -> None:
    """Descriptors do not add up, so each window is described on its own."""
    for window, block in product(range(across.windows), layout.descriptor_blocks):
        assert isinstance(block.member, Descriptor)
        area = rows, across.pixels(window)
        mask = None if picture.mask is None else picture.mask[area]
        present[window] &= mask is None or mask.any()
        try:
            if present[window]:
                values[window, block.columns] = describe_region(
                    block.member, picture.planes[block.channels.samples][area], mask
                )
        except ImageError:
            present[window] = False
