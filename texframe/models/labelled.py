"""Images' features with their classes and groups, which is all that fitting needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from texframe.core.contracts import Joined
from texframe.data.sources import absolute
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
            if learns(new.operator)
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
        return fitted, replace(self, tables=replace(self.tables, tables=self.tables.tables | tables))

    def _sources(self, positions: np.ndarray) -> tuple[list[Any], list[Any]]:
        return [self.images[at] for at in positions], [self.masks[at] for at in positions]


def _learning_part(layout: Layout) -> Layout:
    """The same layout with only the members that learn."""
    return layout.with_operator(Joined([member for member in layout.operator.members if member.has_fit]))


def _filled(unfitted: Table, layout: Layout, learned: Table, rows: np.ndarray) -> Table:
    """A copy of a table, with the columns of its learning members filled in for these rows."""
    table = Table(layout, unfitted.values.copy(), unfitted.present.copy())
    own_blocks = [block for block in layout.blocks if block.member.has_fit]
    for block, source in zip(own_blocks, learned.layout.blocks, strict=True):
        table.values[rows, :, block.columns] = learned.values[:, :, source.columns]
    table.present[rows] &= learned.present
    table.values[~table.present] = 0
    return table
