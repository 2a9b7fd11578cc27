"""The raw features of many images, in any number of layouts."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from texframe.core.errors import BadImages
from texframe.data.groups import Duplicates
from texframe.features.layout import Layout

# What decoding shows of an image, beside its features. The digests are of what the mask leaves, and of everything.
# Only a volume has a depth, and its size is that of a slice.
FACTS = np.dtype(
    [("size", int, 2), ("depth", int), ("area", int), ("is_grey", bool), ("digest", "V16"), ("whole_digest", "V16")]
)


class Table(NamedTuple):
    """Raw features of shape (images, parts, features), and which parts have any pixels."""

    layout: Layout
    values: np.ndarray
    present: np.ndarray


@dataclass
class FeatureTables:
    """A table for each layout, and what else decoding the images showed."""

    tables: dict[tuple[object, ...], Table]
    facts: np.ndarray  # of FACTS
    signatures: np.ndarray | None = None  # for finding near-duplicates
    errors: dict[int, str] = field(default_factory=dict)  # why an image cannot be used, by its position
    seconds: Counter[Any] = field(default_factory=Counter)  # spent on each operator, form and copy

    @classmethod
    def zeros(
        cls,
        layouts: Iterable[Layout],
        count: int,
        duplicates: Duplicates | None,
        allocate: Callable[..., np.ndarray] = np.zeros,
    ) -> "FeatureTables":
        tables = {
            layout.key: Table(
                layout,
                allocate((count, layout.n_parts, layout.n_features), layout.value_type),
                np.ones((count, layout.n_parts), bool),
            )
            for layout in layouts
        }
        signatures = allocate((count, signature_bytes(duplicates)), np.uint8) if duplicates == "near" else None
        return cls(tables, np.zeros(count, FACTS), signatures)

    def __getitem__(self, layout: Layout) -> Table:
        return self.tables[layout.key]

    def __len__(self) -> int:
        return len(self.facts)

    @property
    def sizes(self) -> np.ndarray:
        """Each image's height and width."""
        return self.facts["size"]

    def put(self, rows: slice, batch: "FeatureTables") -> None:
        """Copy a batch into rows that are still zero. Its errors are already keyed by their positions here."""
        for layout, values, present in self.tables.values():
            present[rows] = batch[layout].present
            if present[rows].any():  # test images have no copies, and zeros that are never touched take no memory
                values[rows] = batch[layout].values
        self.facts[rows] = batch.facts
        if self.signatures is not None:
            self.signatures[rows] = batch.signatures
        self.errors |= batch.errors
        self.seconds.update(batch.seconds)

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
        signatures = None if self.signatures is None else self.signatures[positions]
        return FeatureTables(tables, self.facts[positions], signatures, {}, self.seconds)


def signature_bytes(duplicates: Duplicates | None) -> int:
    if duplicates != "near":
        return 0
    from texframe.data.duplicates import SIGNATURE_BYTES

    return SIGNATURE_BYTES
