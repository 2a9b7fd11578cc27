"""The features of every position of a sliding window, a row at a time.

Each pixel is counted once, into a cell one step wide; a window is a running sum of cells.
"""

from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from texframe.core.contracts import Descriptor, PatternOperator
from texframe.core.errors import ImageError, InputError
from texframe.data.samples import Sample
from texframe.features.coding import Coder, Tile, count_codes, means_from
from texframe.features.layout import Block, Layout
from texframe.features.regions import describe_region
from texframe.runtime.threads import parallel_map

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

    def centred_windows(self) -> np.ndarray:
        """For each pixel, the window whose centre is closest; near the edges, one that would lie past them."""
        starts = (np.arange(self.length) + 0.5) / self.step - self.span / 2
        return np.floor(starts + 0.5).astype(int)

    def halved(self, least: int) -> "Axis":
        """Windows of half the size, if that is at least so many pixels."""
        span = -(-self.span // 2)
        return self._replace(span=span) if span * self.step >= least else self

    def pixels(self, window: int) -> slice:
        return slice(window * self.step, (window + self.span) * self.step)

    def patches(self) -> list[range]:
        """Runs of cells, about a third of a window long."""
        cells = min(MAX_PATCH_CELLS, max(-(-PATCH_SIDE // self.step), round(self.span / 3)))
        return [range(first, min(first + cells, self.cells)) for first in range(0, self.cells, cells)]


class _CellCounter:
    """Counts one pattern operator's codes into cells.

    Its image statistics are taken over each patch: the model saw those of one texture, not of the whole mixture.
    """

    def __init__(self, block: Block, sample: Sample, down: Axis, across: Axis) -> None:
        assert isinstance(block.member, PatternOperator)
        self.block, self.down, self.across = block, down, across
        self.coder = coder = Coder(block.member, sample, block.channels)
        self.rows, self.columns = down.patches(), across.patches()
        self.whole = None if block.member.tileable else coder.codes(coder.tiles()[0], coder.means())

    def count(self, band: np.ndarray, row: int, column: int) -> None:
        tile, margin, columns = self._tile(row, column), self.coder.margin, self.columns[column]
        if min(tile.shape) <= 0:
            return
        if self.whole is None:
            means = means_from(self.coder.sums(tile)) if self.coder.operator.needs_means else None
            maps = self.coder.codes(tile, means)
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


def cell_rows(sample: Sample, layout: Layout, down: Axis, across: Axis) -> Iterator[np.ndarray]:
    """The counts of each row of cells, from the top."""
    rows, columns = down.patches(), across.patches()
    if (down.span + 2 * len(rows[0])) * across.cells * layout.n_features > MAX_HELD_VALUES:
        raise InputError(f"a step of {across.step} needs too much memory for this image and model; use a larger `step`")
    counters = [_CellCounter(block, sample, down, across) for block in layout.pattern_blocks]
    for row, cells in enumerate(rows):
        band = np.zeros((len(cells), across.cells, layout.n_features), np.uint32)
        deque(parallel_map(partial(_count_patch, counters, band, row), range(len(columns))), 0)
        yield from band


class SlidingWindow:
    """Running sums over the rows of cells, for windows of one size."""

    def __init__(self, sample: Sample, layout: Layout, down: Axis, across: Axis) -> None:
        self.sample, self.layout, self.down, self.across = sample, layout, down, across
        self.recent: deque[np.ndarray] = deque()
        self.column_sums, self.top = np.zeros((across.cells, layout.n_features), np.uint32), 0

    def push(self, cell_row: np.ndarray) -> tuple[int, np.ndarray, np.ndarray] | None:
        """If this completes a row of windows: its number, their raw features, and which of them have any pixels."""
        self.recent.append(cell_row)
        self.column_sums += cell_row
        if len(self.recent) < self.down.span:
            return None
        values, running = np.empty_like(self.column_sums[: self.across.windows]), self.column_sums
        values[0] = running[: self.across.span].sum(axis=0)
        np.subtract(running[self.across.span :], running[: -self.across.span], out=values[1:])
        for window in range(1, len(values)):  # several times faster than a cumsum down the first axis
            values[window] += values[window - 1]
        present = np.ones(len(values), bool)
        for block in self.layout.pattern_blocks:
            present &= values[:, next(block.histograms())].any(axis=1)
        if self.layout.descriptor_blocks:
            values = values.astype(np.float64)
            _describe_windows(values, present, self.sample, self.layout, self.down.pixels(self.top), self.across)
        self.column_sums -= self.recent.popleft()
        self.top += 1
        return self.top - 1, values, present


def _count_patch(counters: list[_CellCounter], band: np.ndarray, row: int, column: int) -> None:
    for counter in counters:
        counter.count(band, row, column)


def _describe_windows(
    values: np.ndarray, present: np.ndarray, sample: Sample, layout: Layout, rows: slice, across: Axis
) -> None:
    """Descriptors do not add up, so each window is described on its own."""
    for window, block in product(range(across.windows), layout.descriptor_blocks):
        assert isinstance(block.member, Descriptor)
        area = rows, across.pixels(window)
        mask = None if sample.mask is None else sample.mask[area]
        present[window] &= mask is None or mask.any()
        try:
            if present[window]:
                values[window, block.columns] = describe_region(
                    block.member, sample.planes[block.channels.samples][area], mask
                )
        except ImageError:
            present[window] = False
