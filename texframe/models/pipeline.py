"""A recipe with nothing left open, and the vectors that it trains on and decides from."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from texframe.core.contracts import Operator, Splitter
from texframe.core.fingerprints import fingerprint
from texframe.features.copies import ORIGINAL, Copy
from texframe.features.layout import Layout, supported_colour
from texframe.features.tables import FeatureTables
from texframe.models.rule import CHUNK_VALUES
from texframe.models.strategies import Rows, Strategy, View, rows_of
from texframe.runtime.threads import parallel_map

CHOICES = ("operator", "splitter", "strategy", "selector", "classifier", "norm", "colour", "copies")
MAX_DOUBLES = 2**25  # 268 MB


@dataclass(frozen=True, eq=False)
class Pipeline:
    """The components of a recipe. The selector and the classifier are templates, which are cloned for each fit."""

    specs: dict[str, str]  # every choice as it would be typed
    operator: Operator
    splitter: Splitter | None
    selector: Any
    classifier: Any
    strategy: Strategy
    copies: tuple[Copy, ...]
    bands: int = 1
    base: str = ""  # the name of the recipe that it started from
    typed: frozenset[str] = frozenset()  # the steps that were given as specs, and not as objects

    @property
    def norm(self) -> str:
        return self.specs["norm"]

    @property
    def colour(self) -> str:
        return self.specs["colour"]

    @cached_property
    def voters(self) -> list["Pipeline"]:
        """A pipeline for each part of a fused operator; empty for any other. Slow ones are spared the copies."""
        return [
            replace(
                self,
                operator=voter,
                specs=self.specs | {"colour": supported_colour(self.colour, voter)},
                copies=() if voter.is_slow else self.copies,
            )
            for voter in self.operator.voters
            if len(self.operator.voters) > 1
        ]

    @cached_property
    def voter_columns(self) -> list[np.ndarray]:
        """Where each voter's features lie in this pipeline's vectors."""
        widths = [voter.deciding_layout.n_features for voter in self.voters]
        owners = np.resize(np.repeat(np.arange(len(widths)), widths), self.n_features)
        return [np.flatnonzero(owners == voter) for voter in range(len(widths))]

    @cached_property
    def training_layouts(self) -> list[Layout]:
        copies = () if self.voters else self.copies
        return [self._layout(self.strategy.trains_on, copy) for copy in (ORIGINAL, *copies)]

    @cached_property
    def deciding_layout(self) -> Layout:
        return self._layout(self.strategy.decides_from, ORIGINAL)

    @property
    def layouts(self) -> list[Layout]:
        return [*self.training_layouts, self.deciding_layout, *(each for one in self.voters for each in one.layouts)]

    @property
    def training_key(self) -> tuple[object, ...]:
        """Equal for pipelines that train on the same vectors."""
        layouts = [layout.key for pipeline in (self, *self.voters) for layout in pipeline.training_layouts]
        return *layouts, self.strategy.trains_on, self.norm

    @cached_property
    def selector_key(self) -> object:
        return type(self.selector), fingerprint(self.selector)

    @cached_property
    def classifier_key(self) -> object:
        return type(self.classifier), fingerprint(self.classifier)

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for pipelines that are written alike and do the same."""
        return *self.specs.values(), self.training_key, self.deciding_layout.key, self.selector_key, self.classifier_key

    @property
    def n_features(self) -> int:
        layout = self.deciding_layout
        return layout.n_features * (layout.n_parts if self.strategy.trains_on == "side by side" else 1)

    def training_rows(self, tables: FeatureTables, images: np.ndarray, seed: int) -> Rows:
        """The originals' rows and then each copy's. Very many are kept in single precision."""
        view, layouts = self.strategy.trains_on, self.training_layouts
        present = [tables[layout].present[images] for layout in layouts]
        count = sum(int((each if view == "parts" else each.any(axis=1)).sum()) for each in present)
        dtype = np.float32 if count * self.n_features > MAX_DOUBLES and not layouts[0].measure_blocks else np.float64
        rows, filled = Rows(np.empty((count, self.n_features), dtype), np.empty(count, int)), 0
        # The random part of an image must not depend on the chunks.
        size = layouts[0].n_parts * layouts[0].n_features
        step = len(images) if view == "one part" else max(1, CHUNK_VALUES // size)

        def chunk(place: tuple[Layout, int]) -> Rows:
            layout, start = place
            vectors, owners = rows_of(tables[layout], images[start : start + step], view, self.norm, seed)
            return Rows(vectors, owners + start)

        for vectors, owners in parallel_map(chunk, product(layouts, range(0, len(images), step))):
            rows.vectors[filled : filled + len(owners)], rows.owners[filled : filled + len(owners)] = vectors, owners
            filled += len(owners)
        return rows

    def is_large_on(self, images: np.ndarray) -> bool:
        """If so, its fits take turns and share the cores within each, so that memory does not grow with the cores."""
        layouts = [layout for pipeline in self.voters or [self] for layout in pipeline.training_layouts]
        return len(images) * sum(each.n_parts * each.n_features for each in layouts) > MAX_DOUBLES

    def check_size(self, class_sizes: np.ndarray, *, has_masks: bool) -> None:
        """Let the classifier refuse so many training images of each class. Copies and selection are not yet known."""
        if not hasattr(self.classifier, "check_size"):
            return
        parts = self.training_layouts[0].n_parts if self.strategy.trains_on == "parts" and not has_masks else 1
        for pipeline in self.voters or [self]:
            self.classifier.check_size(class_sizes * parts, pipeline.n_features if self.selector is None else 1)

    def deciding_rows(self, tables: FeatureTables, images: np.ndarray) -> Rows:
        return rows_of(tables[self.deciding_layout], images, self.strategy.decides_from, self.norm)

    def image_vectors(self, tables: FeatureTables, images: np.ndarray) -> np.ndarray:
        """One vector for each image, even where its parts vote."""
        view = "mean" if self.strategy.decides_from == "parts" else self.strategy.decides_from
        return rows_of(tables[self.deciding_layout], images, view, self.norm).vectors

    def _layout(self, view: View, copy: Copy) -> Layout:
        return Layout(self.operator, None if view == "whole" else self.splitter, self.colour, self.bands, copy)
