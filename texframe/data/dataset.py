"""Labelled images, however they were stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from texframe.core.errors import InputError, unknown
from texframe.data.sources import Images, Masks, as_masks, as_sources, name_of

SPLIT_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLIT_NAMES |= dict.fromkeys(["val", "valid", "validation"], "val")


class Split(NamedTuple):
    """Positions of the training and the test images."""

    train: np.ndarray
    test: np.ndarray


@dataclass
class Dataset:
    """Images with their labels. Files are not opened until they are described.

    Parameters
    ----------
    images : list of paths or arrays, or a stack
    labels : sequence
        One for each image; "" where an image has none.
    groups : sequence, optional
        Images of one group, such as a patient or a sheet, are never divided between training and test. "" or None
        is a group of one.
    masks : list of paths, arrays or None, optional
    problems : dict of str to (train, test), optional
        The dataset's own splits, as positions.
    name : str
    notes : list of str
        What the user should know about how it was read.
    """

    images: Images
    labels: Sequence[Any]
    groups: Sequence[Any] | None = None
    masks: Masks = None
    problems: dict[str, Split] = field(default_factory=dict)
    name: str = "images"
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.images = as_sources(self.images)
        self.masks = None if self.masks is None else as_masks(self.masks, len(self))
        self.labels = list(self.labels)
        self.groups = None if self.groups is None else list(self.groups)
        for what, values in (("labels", self.labels), ("groups", self.groups)):
            if values is not None and len(values) != len(self):
                raise InputError(f"there are {len(self)} images but {len(values)} {what}")
        self.problems = {name: Split(*map(np.asarray, split)) for name, split in self.problems.items()}

    def __len__(self) -> int:
        return len(self.images)

    @property
    def paths(self) -> list[str]:
        """Each image's path, or its position if it is an array."""
        return [name_of(image, position) for position, image in enumerate(self.images)]

    @property
    def trainable(self) -> np.ndarray:
        """The positions of the dataset's own training images if it has a split, else of all."""
        return np.unique(np.concatenate([train for train, _ in self.problems.values()] or [np.arange(len(self))]))

    def encoded_labels(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted classes, and each image's position among them. There must be something to tell apart."""
        missing = [position for position, label in enumerate(self.labels) if _is_blank(label)]
        if missing:
            first = name_of(self.images[missing[0]], missing[0])
            raise InputError(
                f"{len(missing)} of {len(self)} images have no label, such as {first}; put each in its class's folder, "
                "list them in a CSV file, or read labels off the file names with `pattern`"
            )
        classes, y = np.unique(np.asarray(self.labels), return_inverse=True)
        if len(classes) < 2:
            found = f"only the class {classes[0].item()!r}" if len(classes) else "no images"
            raise InputError(f"{self.name} has {found}; classification needs two classes or more")
        return classes, y

    def group_keys(self) -> list[Any]:
        """Each image's group, or None."""
        return [None if _is_blank(group) else group for group in self.groups or [None] * len(self)]

    def subset(self, positions: Sequence[int] | np.ndarray) -> "Dataset":
        """The images at these positions, with the problems renumbered."""
        moved = np.full(len(self), -1)
        moved[positions] = np.arange(len(positions))

        def pick(values: Any) -> Any:
            return None if values is None else [values[position] for position in positions]

        problems = {
            name: Split(*(moved[side][moved[side] >= 0] for side in split)) for name, split in self.problems.items()
        }
        images, labels, groups, masks = map(pick, (self.images, self.labels, self.groups, self.masks))
        return Dataset(images, labels, groups, masks, problems, self.name, list(self.notes))

    def only_problem(self, name: str) -> "Dataset":
        """The images of one problem. ``1`` names the problem ``001``."""
        matches = [problem for problem in self.problems if problem.lstrip("0") == name.lstrip("0")]
        if not matches:
            raise unknown("problem", name, self.problems)
        split = self.problems[matches[0]]
        return replace(self, problems={matches[0]: split}).subset(np.union1d(*split))

    def tested_on(self, test: "Dataset") -> "Dataset":
        """All these images for training, and all of another dataset for the test."""
        split = Split(np.arange(len(self)), len(self) + np.arange(len(test)))
        return Dataset(
            [*self.images, *test.images],
            [*self.labels, *test.labels],
            self.group_keys() + test.group_keys(),
            [*as_masks(self.masks, len(self)), *as_masks(test.masks, len(test))],
            {"given": split},
            f"{self.name}, tested on {test.name}",
            self.notes + test.notes,
        )

    def split_by(self, sides: Sequence[str]) -> "Dataset":
        """Give the dataset the problem that each image's side (train, val or test) defines."""
        present = set(sides)
        if "train" not in present or len(present) < 2:
            return self
        is_test = np.array(sides) == ("test" if "test" in present else "val")
        notes = ["the validation images join the training set; tuning cross-validates within it"] * (len(present) == 3)
        problems = {"given": Split(np.flatnonzero(~is_test), np.flatnonzero(is_test))}
        return replace(self, problems=problems, notes=self.notes + notes)


def _is_blank(value: Any) -> bool:
    return value is None or str(value) in ("", "<NA>") or value != value
