"""Makes a sample of each labelled region of each scan."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from texframe.core.errors import BadImages, ImageError, InputError
from texframe.core.wording import counted
from texframe.data.dataset import Dataset
from texframe.data.names import is_blank
from texframe.data.sources import Region, Source, as_masks, is_path
from texframe.data.volumes.masks import load_label_volume
from texframe.data.volumes.opening import open_volume
from texframe.data.voxels import Volume
from texframe.runtime.threads import parallel_map

FROM_LABEL_VOLUMES = "the label volumes"


def one_sample_a_region(scans: Dataset) -> Dataset:
    """If ``regions`` are label volumes, their regions become the masks. The regions of one scan share a group."""
    has_label_volumes = scans.regions is not None and _are_volumes(scans.regions)
    return _grouped_by_scan(_cut_into_regions(scans) if has_label_volumes else scans)


def _cut_into_regions(scans: Dataset) -> Dataset:
    sources: list[Any] = list(as_masks(scans.regions, len(scans)))
    samples, has_own_labels = _samples(scans, list(parallel_map(_labels_in, sources)))
    owners = np.array([at for at, *_ in samples])
    paths, keys, images = scans.paths, scans.group_keys(), list(scans.images)  # a scan's regions share one object
    masks: Any = as_masks(scans.masks, len(scans))
    origin = replace(scans.origin, groups=scans.origin.groups or "the scans")
    if not has_own_labels:
        origin = replace(origin, labels=FROM_LABEL_VOLUMES)
        if not all(map(is_blank, scans.labels)):
            origin = origin.leaving_out("the scans' own labels, since their regions have several values")
    if unused := np.setdiff1d(range(len(scans)), owners).tolist():
        files = [paths[at] for at in unused if is_path(images[at])]
        origin = origin.leaving_out(f"{counted(len(unused), 'scan')} without a label volume", files)
    return Dataset(
        [images[at] for at in owners],
        [label for *_, label in samples],
        [paths[at] if keys[at] is None else keys[at] for at in owners],
        [masks[at] if value is None else Region(sources[at], value, masks[at]) for at, value, _ in samples],
        scans.problems_of_pieces(owners),
        scans.name,
        scans.notes,
        origin=origin,
    )


def _grouped_by_scan(dataset: Dataset) -> Dataset:
    """For regions that come without their groups, as when an estimator gets a dataset's images and masks alone."""
    if dataset.masks is None or not any(isinstance(mask, Region) for mask in dataset.masks):
        return dataset
    images, groups = list(dataset.images), dataset.group_keys()
    names = {id(image): path for image, path in zip(images, dataset.paths, strict=True)}
    return replace(
        dataset, groups=[names[id(image)] if key is None else key for image, key in zip(images, groups, strict=True)]
    )


def _samples(scans: Dataset, found: list[dict[int, Any] | str]) -> tuple[list[tuple[int, int | None, Any]], bool]:
    """Each sample's scan, value and label; and whether the labels are the scans' own.

    They are if all regions have one value, which only says where to look. A scan without regions then counts whole.
    """
    every = {value: label for labels in found if isinstance(labels, dict) for value, label in labels.items()}
    if not every:
        raise BadImages([each for each in found if isinstance(each, str)], len(scans))
    if len({type(label) for label in every.values()}) > 1:
        raise InputError(f"some regions of {scans.name} are labelled in colour, and some with numbers")
    if len(every) == 1:
        return [(at, min(every) if labels else None, scans.labels[at]) for at, labels in enumerate(found)], True
    # A label volume that cannot be read stays as one sample, which fails in its turn as a bad image does.
    readable = [dict([min(every.items())]) if isinstance(labels, str) else labels for labels in found]
    return [(at, *region) for at, labels in enumerate(readable) for region in labels.items()], False


def _are_volumes(regions: Any) -> bool:
    """By the first that can be read."""
    for source in regions:
        with suppress(ImageError):
            if source is not None:
                return isinstance(open_volume(source, as_mask=True), Volume)
    return False


def _labels_in(source: Source | None) -> dict[int, Any] | str:
    """The label of each value that occurs, or why it cannot be read."""
    try:
        return {} if source is None else load_label_volume(source).labels
    except ImageError as error:
        return str(error)
