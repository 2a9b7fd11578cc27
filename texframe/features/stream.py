"""Describes any number of images as a stream of batches, on all cores or a cluster."""

import errno
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from texframe.core.errors import BadImages, InputError
from texframe.data.sources import Images, MaskFiles, Masks, Source, as_masks, is_path, name_of
from texframe.features.describer import Batch, Describer, Table, value_type
from texframe.features.layout import Layout, identity
from texframe.features.runs import Item
from texframe.limits import check_table
from texframe.runtime.progress import stage
from texframe.runtime.threads import distributed_map, on_cluster, thread_count

BATCH_BYTES = 2**21
MAX_BATCH_IMAGES = 256
MAX_BYTES_IN_MEMORY = 2**29


def describe_stream(
    images: Images, masks: Masks, layouts: Sequence[Layout], *, digests: bool = False, tested_only: Container[int] = ()
) -> Iterator[tuple[slice, Batch]]:
    """Each batch with its place among the images. Its errors are keyed by their positions, and name the image."""
    describer, start = Describer(layouts, digests=digests), 0
    sources: list[Any] = [images, as_masks(masks, len(images))]
    if on_cluster():
        sources = [map(_absolute, each) for each in sources]
    items = zip(*sources, map(tested_only.__contains__, range(len(images))), strict=True)
    with stage("Describing images", len(images)) as advance:
        for batch in distributed_map(describer, _batches(items, len(images), _bytes_an_image(layouts))):
            errors = {
                start + at: f"{name_of(images[start + at], start + at)}: {why}" for at, why in batch.errors.items()
            }
            if errors and on_cluster():
                _check_workers_see_files(images, errors)
            count = len(batch.sizes)
            yield slice(start, start + count), batch._replace(errors=dict(sorted(errors.items())))
            start += count
            advance(count)


def _bytes_an_image(layouts: Sequence[Layout]) -> int:
    return sum(np.dtype(value_type(each)).itemsize * each.n_parts * each.n_features for each in layouts)


def _batches(items: Iterator[Item], count: int, output_bytes: int) -> Iterator[list[Item]]:
    """Each batch is sized by its first image, and there are enough to keep every thread busy."""
    most = min(MAX_BATCH_IMAGES, -(-count // thread_count()))
    for first in items:
        yield [first, *islice(items, min(most - 1, BATCH_BYTES // (output_bytes + _size(first[0]) + 1)))]


def _absolute(source: Any) -> Any:
    """Workers have working directories of their own."""
    if isinstance(source, MaskFiles):
        return MaskFiles(tuple(map(_absolute, source.paths)))
    return Path(source).absolute() if is_path(source) else source


def _check_workers_see_files(images: Any, errors: dict[int, str]) -> None:
    for position, error in errors.items():
        if error.endswith(os.strerror(errno.ENOENT)) and is_path(images[position]) and Path(images[position]).exists():
            raise InputError(f"a worker cannot find a file that it needs ({error}); workers must see the same paths")


def _size(image: Source) -> int:
    if isinstance(image, np.ndarray):
        return image.size // 2  # there is nothing to decode
    try:
        return os.stat(image).st_size  # noqa: PTH116 (far faster than Path)
    except (OSError, TypeError, ValueError):  # the describer says what is wrong
        return 0


@dataclass
class FeatureTables:
    """Many images in several layouts."""

    tables: dict[tuple[object, ...], Table]
    sizes: np.ndarray
    digests: list[bytes] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)
    seconds: Counter[object] = field(default_factory=Counter)

    def __getitem__(self, layout: Layout) -> Table:
        return self.tables[layout.key]

    def seconds_for(self, layouts: Sequence[Layout]) -> float:
        """The time that went into these layouts' operators."""
        keys = {(identity(block.member), layout.bands, layout.copy) for layout in layouts for block in layout.blocks}
        return sum(self.seconds[key] for key in keys)

    def raise_errors(self) -> None:
        if self.errors:
            raise BadImages(self.errors.values(), len(self.sizes))

    def only(self, positions: np.ndarray, layouts: Sequence[Layout]) -> "FeatureTables":
        """A copy that holds just these images and layouts."""
        tables = {
            layout.key: Table(layout, self[layout].values[positions], self[layout].present[positions])
            for layout in layouts
        }
        return FeatureTables(
            tables, self.sizes[positions], [self.digests[position] for position in positions], {}, self.seconds
        )


def describe_all(images: Images, masks: Masks, layouts: Sequence[Layout], tested_only: Container[int]) -> FeatureTables:
    """Collect the stream. Past half a gigabyte the tables live in temporary files, which the system pages as needed."""
    layouts, count = list({layout.key: layout for layout in layouts}.values()), len(images)
    for layout in layouts:
        check_table(count, layout.n_parts, layout.n_features)
    size = count * _bytes_an_image(layouts)
    spill = size > MAX_BYTES_IN_MEMORY
    if spill and size > shutil.disk_usage(tempfile.gettempdir()).free:
        raise InputError(
            f"the features need {size / 1e9:.1f} GB in {tempfile.gettempdir()}; set TMPDIR to a larger disk"
        )
    tables = [
        Table(layout, _allocate(layout, count, spill), np.zeros((count, layout.n_parts), bool)) for layout in layouts
    ]
    described = FeatureTables({table.layout.key: table for table in tables}, np.zeros((count, 2), int))
    for rows, batch in describe_stream(images, masks, layouts, digests=True, tested_only=tested_only):
        for table, piece in zip(tables, batch.tables, strict=True):
            table.values[rows], table.present[rows] = piece.values, piece.present
        described.sizes[rows] = batch.sizes
        described.digests += batch.digests
        described.errors |= batch.errors
        described.seconds.update(batch.seconds)
    return described


def _allocate(layout: Layout, count: int, spill: bool) -> np.ndarray:
    shape = (count, layout.n_parts, layout.n_features)
    if not spill:
        return np.empty(shape, value_type(layout))
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, value_type(layout), "w+", shape=shape))
