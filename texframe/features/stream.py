"""Describes any number of images as a stream of batches, on all cores or a cluster."""

import errno
import os
import shutil
import tempfile
from collections.abc import Container, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from texframe.core.errors import InputError
from texframe.data.groups import Duplicates
from texframe.data.sources import Cutout, Images, Masks, Source, absolute, as_masks, is_path, name_of
from texframe.data.voxels import Volume
from texframe.features.describer import Describer
from texframe.features.layout import Layout
from texframe.features.runs import Item
from texframe.features.tables import FeatureTables, signature_bytes
from texframe.limits import check_table
from texframe.runtime.cluster import distributed_map, on_cluster
from texframe.runtime.progress import stage
from texframe.runtime.threads import thread_count

BATCH_BYTES = 2**21
MAX_BATCH_IMAGES, MAX_SLOW_BATCH_IMAGES = 256, 16  # a batch is one step of the progress bar
MAX_BYTES_IN_MEMORY = 2**29


def describe_stream(
    images: Images,
    masks: Masks,
    layouts: Sequence[Layout],
    *,
    duplicates: Duplicates | None = None,
    tested_only: Container[int] = (),
) -> Iterator[tuple[slice, FeatureTables]]:
    """Each batch with its place among the images. Its errors are keyed by their positions, and name the image."""
    describer, start = Describer(layouts, duplicates), 0
    sources: list[Any] = [images, as_masks(masks, len(images))]
    if on_cluster():
        sources = [map(absolute, each) for each in sources]
    items = zip(*sources, map(tested_only.__contains__, range(len(images))), strict=True)
    is_slow = any(layout.operator.is_slow for layout in layouts)
    most = min(MAX_SLOW_BATCH_IMAGES if is_slow else MAX_BATCH_IMAGES, -(-len(images) // thread_count()))
    with stage("Describing images", len(images)) as advance:
        for batch in distributed_map(describer, _batches(items, most, _bytes_an_image(layouts, duplicates))):
            errors = {
                start + at: f"{name_of(images[start + at], start + at)}: {why}" for at, why in batch.errors.items()
            }
            if errors and on_cluster():
                _check_workers_see_files(images, errors)
            batch.errors = dict(sorted(errors.items()))
            yield slice(start, start + len(batch)), batch
            start += len(batch)
            advance(len(batch))


def _bytes_an_image(layouts: Sequence[Layout], duplicates: Duplicates | None) -> int:
    features = sum(np.dtype(each.value_type).itemsize * each.n_parts * each.n_features for each in layouts)
    return features + signature_bytes(duplicates)


def _batches(items: Iterator[Item], most: int, output_bytes: int) -> Iterator[list[Item]]:
    """Each batch is sized by its first image."""
    for first in items:
        yield [first, *islice(items, min(most - 1, BATCH_BYTES // (output_bytes + _size(first[0]) + 1)))]


def _check_workers_see_files(images: Any, errors: dict[int, str]) -> None:
    for position, error in errors.items():
        if error.endswith(os.strerror(errno.ENOENT)) and is_path(images[position]) and Path(images[position]).exists():
            raise InputError(f"a worker cannot find a file that it needs ({error}); workers must see the same paths")


def _size(image: Source) -> int:
    if isinstance(image, np.ndarray):
        return image.size // 2  # there is nothing to decode
    if isinstance(image, Cutout):
        return image.decoded.pixels.size // 2
    if isinstance(image, Volume):
        return BATCH_BYTES
    try:
        return os.stat(image).st_size  # noqa: PTH116 (far faster than Path)
    except (OSError, TypeError, ValueError):  # the describer says what is wrong
        return 0


def describe_all(
    images: Images,
    masks: Masks,
    layouts: Sequence[Layout],
    tested_only: Container[int],
    duplicates: Duplicates | None = None,
) -> FeatureTables:
    """Collect the stream. Past half a gigabyte the tables live in temporary files, which the system pages as needed."""
    layouts, count = list({layout.key: layout for layout in layouts}.values()), len(images)
    for layout in layouts:
        check_table(count, layout.n_parts, layout.n_features)
    size = count * _bytes_an_image(layouts, duplicates)
    spill = size > MAX_BYTES_IN_MEMORY
    if spill and size > shutil.disk_usage(tempfile.gettempdir()).free:
        raise InputError(
            f"the features need {size / 1e9:.1f} GB in {tempfile.gettempdir()}; set TMPDIR to a larger disk"
        )
    described = FeatureTables.zeros(layouts, count, duplicates, _temporary_array if spill else np.zeros)
    for rows, batch in describe_stream(images, masks, layouts, duplicates=duplicates, tested_only=tested_only):
        described.put(rows, batch)
    return described


def _temporary_array(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))
