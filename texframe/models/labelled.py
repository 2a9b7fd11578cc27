"""A dataset, described once for any number of pipelines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from texframe.core.contracts import Joined
from texframe.core.errors import InputError
from texframe.data.dataset import Dataset
from texframe.data.groups import linked_groups
from texframe.data.sources import absolute, as_masks
from texframe.features.copies import MIN_SIDE
from texframe.features.layout import Layout
from texframe.features.learning import fit_operator, learns
from texframe.features.stream import describe_all
from texframe.features.tables import FeatureTables, Table
from texframe.models.pipeline import Pipeline
from texframe.runtime.progress import listening


@dataclass
class LabelledFeatures:
    """Images' features, with their classes and groups, both numbered from 0."""

    tables: FeatureTables
    y: np.ndarray
    groups: np.ndarray
    images: Sequence[Any]  # for operators that learn, which describe the images anew after each fit
    masks: Sequence[Any]

    def only(self, positions: np.ndarray, pipelines: Sequence[Pipeline]) -> "LabelledFeatures":
        """Just what these pipelines read of these images, for sending to a worker."""
        needed = positions if any(learns(pipeline.operator) for pipeline in pipelines) else ()
        images, masks = ([absolute(sources[at]) for at in needed] for sources in (self.images, self.masks))
        tables = self.tables.only(positions, [layout for pipeline in pipelines for layout in pipeline.layouts])
        return LabelledFeatures(tables, self.y[positions], self.groups[positions], images, masks)

    def after_learning(
        self, pipelines: Sequence[Pipeline], train: np.ndarray, test: np.ndarray, seed: int
    ) -> tuple[list[Pipeline], "LabelledFeatures"]:
        """Fit the operator that the pipelines share on the training images, and describe both sides with it."""
        if not learns(pipelines[0].operator):
            return list(pipelines), self
        operator = fit_operator(pipelines[0].deciding_layout, *self._sources(train), self.y[train], seed)
        fitted = [replace(pipeline, operator=operator) for pipeline in pipelines]
        unfitted_layouts = {
            new.key: (new, old)
            for before, after in zip(pipelines, fitted, strict=True)
            for new, old in zip(after.layouts, before.layouts, strict=True)
        }
        rows = np.concatenate([train, test])
        learners = [_learning_part(new) for new, _ in unfitted_layouts.values()]
        with listening(None):
            learned = describe_all(*self._sources(rows), learners, range(len(train), len(rows)))
        learned.raise_errors()
        tables = {
            key: _filled(self.tables[old], new, learned[learner], rows)
            for (key, (new, old)), learner in zip(unfitted_layouts.items(), learners, strict=True)
        }
        return fitted, replace(self, tables=replace(self.tables, tables=tables))

    def _sources(self, positions: np.ndarray) -> tuple[list[Any], list[Any]]:
        return [self.images[at] for at in positions], [self.masks[at] for at in positions]


class DescribedDataset(NamedTuple):
    dataset: Dataset  # without the images that were skipped
    classes: np.ndarray
    features: LabelledFeatures
    skipped: list[str]
    notes: list[str]


def describe_dataset(dataset: Dataset, pipelines: Sequence[Pipeline], *, skip_bad: bool = False) -> DescribedDataset:
    """Decode and describe every image once. Nothing is learned here."""
    dataset.encoded_labels()  # bad labels fail before the work
    layouts = [layout for pipeline in pipelines for layout in pipeline.layouts]
    tested_only = set(range(len(dataset))) - set(dataset.trainable.tolist())
    tables, skipped = describe_all(dataset.images, dataset.masks, layouts, tested_only), []
    if skip_bad and 0 < len(tables.errors) < len(dataset):
        skipped, good = list(tables.errors.values()), np.setdiff1d(range(len(dataset)), list(tables.errors))
        if lost := set(dataset.labels) - {dataset.labels[image] for image in good}:
            raise InputError(f"class {min(lost)!r} has no usable image, such as {skipped[0]}")
        dataset, tables = dataset.subset(good), tables.only(good, layouts)
    tables.raise_errors()
    notes = [f"skipped {error}" for error in skipped]
    small = np.count_nonzero(tables.sizes.min(axis=1) < MIN_SIDE)
    if small and any(pipeline.copies for pipeline in pipelines):
        notes.append(f"{small} images have a side under {MIN_SIDE} pixels, so they train without copies")
    classes, y = dataset.encoded_labels()
    groups = linked_groups(dataset.group_keys(), tables.digests)
    features = LabelledFeatures(tables, y, groups, list(dataset.images), as_masks(dataset.masks, len(dataset)))
    return DescribedDataset(dataset, classes, features, skipped, notes)


def _learning_part(layout: Layout) -> Layout:
    """The same layout with only the members that learn."""
    members = [member for member in layout.operator.members if member.has_fit]
    is_opponent = layout.colour == "opponent" and not any(member.takes_centre for member in members)
    return replace(layout, operator=Joined(members), colour="channels" if is_opponent else layout.colour)


def _filled(unfitted: Table, layout: Layout, learned: Table, rows: np.ndarray) -> Table:
    """A copy of a table, with the columns of its learning members filled in for these rows."""
    table = Table(layout, unfitted.values.copy(), unfitted.present.copy())
    own_blocks = [block for block in layout.blocks if block.member.has_fit]
    for block, source in zip(own_blocks, learned.layout.blocks, strict=True):
        table.values[rows, :, block.columns] = learned.values[:, :, source.columns]
    table.present[rows] &= learned.present
    table.values[~table.present] = 0
    return table
