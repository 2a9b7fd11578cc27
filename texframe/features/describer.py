"""Describes a batch of images in several layouts, decoding each image once and coding it once an operator."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from time import perf_counter
from typing import NamedTuple

import numpy as np

from texframe.core.contracts import Descriptor, PatternOperator, Splitter
from texframe.core.errors import ImageError
from texframe.data.samples import Sample, blanked
from texframe.features.coding import Coder, Tile, checked_codes, count_codes
from texframe.features.copies import MIN_SIDE, ORIGINAL, Copy
from texframe.features.layout import Block, Channels, Layout, identity
from texframe.features.regions import assigned_parts, describe_region
from texframe.features.runs import Item, read_runs
from texframe.runtime.threads import parallel_map

MAX_CACHED_PARTS, MAX_CACHED_PIXELS = 32, 2**20


class Table(NamedTuple):
    """Raw features of shape (images, parts, features), and which parts have any pixels."""

    layout: Layout
    values: np.ndarray
    present: np.ndarray


class Batch(NamedTuple):
    tables: list[Table]
    sizes: np.ndarray  # each image's height and width
    digests: list[bytes]
    errors: dict[int, str]
    seconds: Counter[object]  # spent on each operator


class _Target(NamedTuple):
    table: int
    block: Block
    splitter: Splitter | None


def value_type(layout: Layout) -> type:
    return np.float64 if layout.descriptor_blocks else np.uint32


class Describer:
    """A picklable task: call it with a batch of items."""

    def __init__(self, layouts: Sequence[Layout], *, digests: bool = False) -> None:
        self.layouts, self.wants_digests = layouts, digests
        self.forms = tuple(dict.fromkeys(layout.form for layout in layouts))
        self.form_at = {layout.bands: self.forms.index(layout.form) for layout in layouts}
        # For each form of the image, then for each operator and channel, where the results go.
        self.plan: dict[tuple[int, Copy], dict[tuple[object, Channels], list[_Target]]] = defaultdict(dict)
        for table, layout in enumerate(layouts):
            for block in layout.blocks:
                targets = self.plan[layout.bands, layout.copy].setdefault((identity(block.member), block.channels), [])
                targets.append(_Target(table, block, layout.splitter))
        self.run_pixels = max((_stack_pixels(block.member) for layout in layouts for block in layout.blocks), default=0)
        self._parts: dict[object, np.ndarray] = {}

    def __call__(self, items: Sequence[Item]) -> Batch:
        count = len(items)
        shapes = [(count, layout.n_parts, layout.n_features) for layout in self.layouts]
        tables = [
            Table(layout, np.zeros(shape, value_type(layout)), np.ones(shape[:2], bool))
            for layout, shape in zip(self.layouts, shapes, strict=True)
        ]
        batch = Batch(tables, np.zeros((count, 2), int), [b""] * count, {}, Counter())
        for rows, in_forms in read_runs(items, self.run_pixels, self.forms, batch.errors):
            run = [forms[0] for forms in in_forms]
            if self.wants_digests:
                batch.digests[rows] = map(Sample.digest, run)
            batch.sizes[rows] = run[0].shape
            needs_copies = min(run[0].shape) >= MIN_SIDE and not all(tested_only for *_, tested_only in items[rows])
            for bands, copy in self.plan:
                if needs_copies or copy == ORIGINAL:
                    self._describe_run(batch, rows, [forms[self.form_at[bands]] for forms in in_forms], bands, copy)
            for layout, _, present in tables:
                present[rows] &= needs_copies or layout.copy == ORIGINAL
        for layout, values, present in tables:
            values[~present] = 0
            for position in np.flatnonzero(~present.any(axis=1)).tolist() if layout.copy == ORIGINAL else ():
                batch.errors.setdefault(position, "its mask leaves no pixel with a whole neighbourhood")
        return batch

    def _describe_run(self, batch: Batch, rows: slice, run: list[Sample], bands: int, copy: Copy) -> None:
        jobs = self.plan[bands, copy]
        try:
            samples = run
            if copy != ORIGINAL:
                samples = [copy.of(sample) for sample in samples]
            for (member, _), targets in jobs.items():
                started = perf_counter()
                self._apply(batch, rows.start, samples, targets)
                batch.seconds[member, bands, copy] += perf_counter() - started  # type: ignore[assignment]
        except ImageError as error:
            is_alone = len(run) == 1
            for layout, values, present in batch.tables:
                if (layout.bands, layout.copy) == (bands, copy):
                    values[rows], present[rows] = 0, not is_alone
            if not is_alone:  # find the images that are at fault
                for row, sample in enumerate(run, rows.start):
                    self._describe_run(batch, slice(row, row + 1), [sample], bands, copy)
            elif copy == ORIGINAL:  # where only a copy fails, training does without it
                batch.errors[rows.start] = str(error)

    def _apply(self, batch: Batch, start: int, samples: list[Sample], targets: list[_Target]) -> None:
        member = targets[0].block.member
        pixels = _stack_pixels(member) if _is_stackable(samples[0]) else 0
        together = max(1, pixels // samples[0].planes[0].size)
        for first in range(0, len(samples), together):
            rows = slice(start + first, start + min(first + together, len(samples)))
            outs = [batch.tables[target.table].values[rows, :, target.block.columns] for target in targets]
            if isinstance(member, Descriptor):
                found = [
                    self._vectors(out[0], samples[first], target) for out, target in zip(outs, targets, strict=True)
                ]
            else:
                self._count(outs, samples[first : first + together], targets)
                found = [out[:, :, : targets[0].block.sizes[0]].max(axis=2) > 0 for out in outs]
            for target, present in zip(targets, found, strict=True):
                batch.tables[target.table].present[rows] &= present

    def _count(self, outs: list[np.ndarray], samples: list[Sample], targets: list[_Target]) -> None:
        block, first = targets[0].block._replace(start=0), samples[0]
        assert isinstance(block.member, PatternOperator)
        coder = Coder(block.member, first, block.channels)
        tiles = coder.tiles()

        def tally(totals: list[np.ndarray], maps: list[np.ndarray], tile: Tile) -> list[np.ndarray]:
            counted = coder.counted(tile)
            for total, target in zip(totals, targets, strict=True):
                parts = self._assigned(target.splitter, tile, coder.shape)
                for codes, bins in zip(maps, block.histograms(), strict=True):
                    count_codes(coder.operator, total[:, :, bins], codes, parts, counted)
            return totals

        if len(tiles) == 1 and _is_stackable(first) and coder.operator.takes_stacks:
            bands = {
                name: band for name, band in zip(("image", "centre"), block.channels, strict=True) if band is not None
            }
            stacks = {name: _stacked([sample.planes[band] for sample in samples]) for name, band in bands.items()}
            tally(outs, checked_codes(coder.operator, **stacks), tiles[0])
            return
        means = coder.means()
        for totals in parallel_map(
            lambda tile: tally(list(map(np.zeros_like, outs)), coder.codes(tile, means), tile), tiles
        ):
            for out, total in zip(outs, totals, strict=True):
                out += total

    def _vectors(self, out: np.ndarray, sample: Sample, target: _Target) -> np.ndarray:
        """A descriptor sees the box around each part, with the part as its mask."""
        descriptor, (height, width) = target.block.member, sample.shape
        assert isinstance(descriptor, Descriptor)
        plane = sample.planes[target.block.channels.samples]
        parts = self._assigned(target.splitter, Tile(0, height, 0, width), sample.shape)
        present = np.zeros(len(out), bool)
        for part in range(len(out)):
            mask = sample.mask
            if parts is not None:
                mask = parts == part if mask is None else (parts == part) & mask
            if mask is None or mask.any():
                out[part], present[part] = describe_region(descriptor, plane, mask), True
        return present

    def _assigned(self, splitter: Splitter | None, tile: Tile, shape: tuple[int, int]) -> np.ndarray | None:
        if splitter is None:
            return None
        key = (id(splitter), tile, shape)
        parts = self._parts.get(key)
        if parts is None:
            parts = assigned_parts(splitter, tile, shape)
            if len(self._parts) >= MAX_CACHED_PARTS:
                self._parts.clear()
            if parts.size <= MAX_CACHED_PIXELS:
                self._parts[key] = parts
        return parts


def _stacked(planes: list[np.ndarray]) -> np.ndarray:
    if len(planes) == 1:
        return blanked(planes[0][None], None)
    # NumPy's own ways to stack hand over the GIL for every image.
    joined = b"".join([np.ascontiguousarray(plane).data for plane in planes])
    return np.frombuffer(joined, planes[0].dtype).reshape(-1, *planes[0].shape)


def _is_stackable(sample: Sample) -> bool:
    """A stack of very narrow images would look like one colour image."""
    return sample.mask is None and sample.shape[1] > 4


def _stack_pixels(member: PatternOperator | Descriptor) -> int:
    return member.tile_pixels if isinstance(member, PatternOperator) and member.takes_stacks else 0
