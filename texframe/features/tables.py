"""The raw features of many images, in any number of layouts."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from texframe.core.errors import BadImages
from texframe.features.layout import Layout


class Table(NamedTuple):
    """Raw features of shape (images, parts, features), and which parts have any pixels."""

    layout: Layout
    values: np.ndarray
    present: np.ndarray


@dataclass
class FeatureTables:
    """A table for each layout, and what else decoding the images showed."""

    tables: dict[tuple[object, ...], Table]
    sizes: np.ndarray  # each image's height and width
    digests: list[bytes] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)  # why an image cannot be used, by its position
    seconds: Counter[Any] = field(default_factory=Counter)  # spent on each operator, form and copy

    @classmethod
    def zeros(
        cls, layouts: Iterable[Layout], count: int, allocate: Callable[..., np.ndarray] = np.zeros
    ) -> "FeatureTables":
        tables = {
            layout.key: Table(
                layout,
                allocate((count, layout.n_parts, layout.n_features), layout.value_type),
                np.ones((count, layout.n_parts), bool),
            )
            for layout in layouts
        }
        return cls(tables, np.zeros((count, 2), int))

    def __getitem__(self, layout: Layout) -> Table:
        return self.tables[layout.key]

    def __len__(self) -> int:
        return len(self.sizes)

    def seconds_for(self, layouts: Sequence[Layout]) -> float:
        """The time that went into these layouts' operators."""
        keys = {(block.identity, block.form, layout.copy) for layout in layouts for block in layout.blocks}
        return sum(self.seconds[key] for key in keys)

    def raise_errors(self) -> None:
        if self.errors:
            raise BadImages(self.errors.values(), len(self))

    def only(self, positions: np.ndarray, layouts: Sequence[Layout]) -> "FeatureTables":
        """A copy that holds just these images and layouts."""
        tables = {
            layout.key: Table(layout, self[layout].values[positions], self[layout].present[positions])
            for layout in layouts
        }
        digests = [self.digests[position] for position in positions]
        return FeatureTables(tables, self.sizes[positions], digests, {}, self.seconds)
