"""A dataset, described once for any number of pipelines, with its copies found."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from texframe.core.errors import InputError, unknown
from texframe.core.wording import counted, some
from texframe.data.dataset import Dataset
from texframe.data.groups import Duplicates, linked_groups
from texframe.data.painted import cut_windows
from texframe.data.patients import with_default_groups
from texframe.data.sources import Region, as_masks
from texframe.data.volumes.regions import one_sample_a_region
from texframe.features.copies import MIN_SIDE
from texframe.features.layout import takes_volumes
from texframe.features.stream import describe_all
from texframe.models.duplicate_groups import copy_pairs
from texframe.models.folds import groups_by_class
from texframe.models.labelled import LabelledFeatures
from texframe.models.pipeline import Pipeline


@dataclass
class DescribedDataset:
    dataset: Dataset  # without the images that were skipped
    classes: np.ndarray
    features: LabelledFeatures
    pairs: np.ndarray  # of images that are copies of each other
    kept: np.ndarray  # each image's position before any were skipped
    skipped: list[str]
    notes: list[str]
    blocks: np.ndarray | None = None  # for windows on painted regions: groups of those that lie close together

    @property
    def lone_classes(self) -> np.ndarray:
        """Those whose training images are all of one group."""
        images = self.dataset.trainable
        return np.flatnonzero(groups_by_class(self.features.y[images], self.features.groups[images]) < 2)

    @property
    def copy_groups(self) -> np.ndarray:
        """Numbers that only copies share."""
        return linked_groups([None] * len(self.dataset), pairs=self.pairs.tolist())

    @property
    def group_names(self) -> list[Any]:
        """For each image, a name for all that share its fold: their first given group, or else "#" and a number."""
        groups = self.features.groups.tolist()
        names = {group: f"#{number}" for number, group in enumerate(dict.fromkeys(groups))}
        given = [(group, key) for group, key in zip(groups, self.dataset.group_keys(), strict=True) if key is not None]
        names.update(reversed(given))
        return [names[group] for group in groups]

    @cached_property
    def given_groups(self) -> np.ndarray | None:
        """The dataset's own groups, numbered, if each has one label and some have several images."""
        groups = linked_groups(self.dataset.group_keys())
        count = len(np.unique(groups))
        return groups if count < len(groups) and (self.features.y == self.features.y[groups]).all() else None

    @property
    def conflicts(self) -> np.ndarray:
        """The pairs of copies whose labels differ. Regions of one image may rightly differ, so masked ones are not."""
        y, masks = self.features.y, self.features.masks
        differing = self.pairs[y[self.pairs[:, 0]] != y[self.pairs[:, 1]]]
        return differing[[masks[one] is None or masks[other] is None for one, other in differing]].reshape(-1, 2)


def describe_dataset(
    dataset: Dataset, pipelines: Sequence[Pipeline], duplicates: Duplicates, *, skip_bad: bool = False
) -> DescribedDataset:
    """Decode and describe every image once. Nothing is learned here."""
    if duplicates not in ("near", "exact"):
        raise unknown("kind of duplicates", duplicates, ("near", "exact"))
    dataset = one_sample_a_region(with_default_groups(dataset))
    if dataset.regions is not None:
        return _describe_painted(dataset, pipelines, duplicates, skip_bad=skip_bad)
    dataset.encoded_labels()  # bad labels fail before the work
    layouts = [layout for pipeline in pipelines for layout in pipeline.layouts]
    tested_only = set(range(len(dataset))) - set(dataset.trainable.tolist())
    tables, skipped = describe_all(dataset.images, dataset.masks, layouts, tested_only, duplicates), []
    good = np.arange(len(dataset))
    if skip_bad and 0 < len(tables.errors) < len(dataset):
        skipped, good = list(tables.errors.values()), np.setdiff1d(range(len(dataset)), list(tables.errors))
        if lost := set(dataset.labels) - {dataset.labels[image] for image in good.tolist()}:
            raise InputError(f"class {min(lost)!r} has no usable image, such as {skipped[0]}")
        dataset, tables = dataset.subset(good), tables.only(good, layouts)
    tables.raise_errors()
    notes = [f"skipped {error}" for error in skipped]
    if volumes := np.count_nonzero(tables.facts["depth"]):
        notes += _volume_notes(int(volumes), len(dataset), pipelines)
    small = int(np.count_nonzero(tables.sizes.min(axis=1) < MIN_SIDE))
    if small and any(pipeline.copies for pipeline in pipelines):
        notes.append(
            f"a side under {MIN_SIDE} pixels keeps {counted(small, 'image')} from being resampled for training"
        )
    classes, y = dataset.encoded_labels()
    pairs = _without_regions_of_one_scan(copy_pairs(tables, dataset.trainable), dataset)
    groups = linked_groups(dataset.group_keys(), pairs=pairs.tolist())
    features = LabelledFeatures(tables, y, groups, list(dataset.images), as_masks(dataset.masks, len(dataset)))
    return DescribedDataset(dataset, classes, features, pairs, good, skipped, notes)


def _volume_notes(volumes: int, samples: int, pipelines: Sequence[Pipeline]) -> list[str]:
    if all(takes_volumes(pipeline.operator) for pipeline in pipelines):
        return []
    share = "the samples" if volumes == samples else f"{volumes:,} of the {samples:,} samples"
    return [f"{share} are volumes, and a 2-D operator pools over their slices"]


def _without_regions_of_one_scan(pairs: np.ndarray, dataset: Dataset) -> np.ndarray:
    """Those share a group already, and are no copies that the user needs to hear of."""
    masks = as_masks(dataset.masks, len(dataset))
    scans = np.array(
        [id(image) if isinstance(mask, Region) else 0 for image, mask in zip(dataset.images, masks, strict=True)]
    )
    return pairs[(scans[pairs[:, 0]] != scans[pairs[:, 1]]) | (scans[pairs[:, 0]] == 0)]


def _describe_painted(
    scenes: Dataset, pipelines: Sequence[Pipeline], duplicates: Duplicates, *, skip_bad: bool
) -> DescribedDataset:
    """Copies are sought among the scenes. Among their windows, they would only show that those overlap."""
    layouts = [layout for pipeline in pipelines for layout in pipeline.layouts]
    margin = max((layout.least_side for layout in layouts), default=1) // 2
    dataset, blocks, skipped = cut_windows(scenes, margin, duplicates, skip_bad=skip_bad)
    (classes, y), everything = dataset.encoded_labels(), np.arange(len(dataset))
    tested_only = set(everything.tolist()) - set(dataset.trainable.tolist())
    tables = describe_all(dataset.images, None, layouts, tested_only, "exact")
    tables.raise_errors()
    groups = linked_groups(dataset.group_keys())
    features = LabelledFeatures(tables, y, groups, list(dataset.images), as_masks(None, len(dataset)))
    sizes = some([f"{label}: {size:,}" for label, size in zip(classes, np.bincount(y), strict=True)], 6)
    notes = [f"the samples are {len(dataset):,} windows of {dataset.window}×{dataset.window} pixels ({sizes})"]
    notes += [f"skipped {error}" for error in skipped]
    return DescribedDataset(dataset, classes, features, np.empty((0, 2), int), everything, skipped, notes, blocks)
