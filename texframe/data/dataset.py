"""Labelled images, however they were stored."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from texframe.core.errors import InputError, unknown
from texframe.data.names import is_blank
from texframe.data.sources import Images, MaskFiles, Masks, Region, as_masks, as_sources, is_path, name_of
from texframe.data.summary import summary_lines

MASK_FIELDS = ("masks", "found_masks", "regions", "truth")
LABEL_THE_IMAGES = (
    "put each in its class's folder, list them in a CSV file, or read labels off the file names with `pattern`"
)
LABEL_THE_SCANS = "all regions have one value, so the list needs a label column, or `label_column`"


class Split(NamedTuple):
    """Positions of the training and the test images."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Origin:
    """How a dataset was read. It holds no counts of the images kept, so it stays true of any subset.

    Attributes
    ----------
    labels, groups : str
        Where they came from, such as "the folder names".
    split : str
        A remark on the split.
    left_out : tuple of str
        The columns and files that are not used.
    files : tuple of str
        The paths of its lists, and of the images and masks that were left out.
    wrappers : tuple of str
        The folders that were looked through to reach the class folders.
    groups_are_final : bool
        Patient ids have been read or declined, so a dataset without groups is to stay so.
    """

    labels: str = ""
    groups: str = ""
    split: str = ""
    left_out: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    wrappers: tuple[str, ...] = ()
    groups_are_final: bool = False

    def leaving_out(self, what: str, files: Iterable[str] = ()) -> "Origin":
        return replace(self, left_out=(*self.left_out, what), files=(*self.files, *files))

    def joined_with(self, other: "Origin") -> "Origin":
        def both(first: str, second: str) -> str:
            return " and ".join(dict.fromkeys(filter(None, (first, second))))

        return Origin(
            both(self.labels, other.labels),
            both(self.groups, other.groups),
            left_out=self.left_out + other.left_out,
            files=self.files + other.files,
            groups_are_final=self.groups_are_final and other.groups_are_final,
        )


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
        is a group of one. `load_dataset` fills them in, from DICOM's patient ids too.
    masks : list of paths, arrays or None, optional
    problems : dict of str to (train, test), optional
        The dataset's own splits, as positions.
    name : str
    notes : list of str
        Warnings about how it was read.
    found_masks : list of paths or None, optional
        The masks that were found near the images, whether or not they are used as ``masks``.
    origin : Origin
        What `summary` says about where labels and groups came from, and what was left out.
    regions : list of paths, arrays or None, optional
        For each image, one of painted classes: 0 is unpainted, and each other value is a class. The samples are then
        windows on the painted pixels, and ``labels`` names their classes only if all regions are of one value.
        For a volume it is a label volume, and each of its regions is one sample.
    window : int, optional
        The side of those windows; by default an eighth of the first image's shorter side, from 48 to 96.
    truth : list of paths, arrays or None, optional
        The masks of the images' defects. They serve only to score a defect model.
    """

    images: Images
    labels: Sequence[Any]
    groups: Sequence[Any] | None = None
    masks: Masks = None
    problems: dict[str, Split] = field(default_factory=dict)
    name: str = "images"
    notes: list[str] = field(default_factory=list)
    found_masks: Masks = None
    origin: Origin = field(default_factory=Origin)
    regions: Masks = field(default=None, kw_only=True)
    window: int | None = field(default=None, kw_only=True)
    truth: Masks = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        self.images = as_sources(self.images)
        for name in MASK_FIELDS:
            if (masks := getattr(self, name)) is not None:
                setattr(self, name, as_masks(masks, len(self)))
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

    def files(self) -> list[str]:
        """Every file that the dataset consists of: images, masks whether used or only found, and lists."""
        sources = [*self.images, *self.origin.files]
        sources += [mask for name in MASK_FIELDS for mask in _each_mask(getattr(self, name))]
        return list(dict.fromkeys(os.fspath(source) for source in sources if is_path(source)))

    def summary(self) -> list[str]:
        """A few short lines on how the data was understood. What a dataset does not have gets no line."""
        return summary_lines(self)

    def encoded_labels(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted classes, and each image's position among them. There must be something to tell apart."""
        missing = [position for position, label in enumerate(self.labels) if is_blank(label)]
        if missing:
            first = name_of(self.images[missing[0]], missing[0])
            is_region = isinstance(as_masks(self.masks, len(self))[missing[0]], Region)
            advice = LABEL_THE_SCANS if is_region else LABEL_THE_IMAGES
            raise InputError(f"{len(missing)} of {len(self)} images have no label, such as {first}; {advice}")
        classes, y = np.unique(np.asarray(self.labels), return_inverse=True)
        if len(classes) < 2:
            found = f"only the class {classes[0].item()!r}" if len(classes) else "no images"
            raise InputError(f"{self.name} has {found}; classification needs two classes or more")
        return classes, y

    def group_keys(self) -> list[Any]:
        """Each image's group, or None."""
        return [None if is_blank(group) else group for group in self.groups or [None] * len(self)]

    def subset(self, positions: Sequence[int] | np.ndarray) -> "Dataset":
        """The images at these positions, with the problems renumbered."""
        moved = np.full(len(self), -1)
        moved[positions] = np.arange(len(positions))

        def pick(values: Any) -> Any:
            return None if values is None else [values[position] for position in positions]

        problems = {
            name: Split(*(moved[side][moved[side] >= 0] for side in split)) for name, split in self.problems.items()
        }
        picked = {name: pick(getattr(self, name)) for name in ("images", "labels", "groups", *MASK_FIELDS)}
        return replace(self, **picked, problems=problems, notes=list(self.notes))

    def problems_of_pieces(self, owners: np.ndarray) -> dict[str, Split]:
        """The problems for samples that were cut from the images at these positions."""
        return {
            name: Split(*(np.flatnonzero(np.isin(owners, side)) for side in split))
            for name, split in self.problems.items()
        }

    def only_problem(self, name: str) -> "Dataset":
        """The images of one problem. ``1`` names the problem ``001``."""
        matches = [problem for problem in self.problems if problem.lstrip("0") == name.lstrip("0")]
        if not matches:
            raise unknown("problem", name, self.problems)
        split = self.problems[matches[0]]
        return replace(self, problems={matches[0]: split}).subset(np.union1d(*split))

    def tested_on(self, test: "Dataset") -> "Dataset":
        """All these images for training, and all of another dataset for the test."""
        if (self.regions is None) != (test.regions is None):
            raise InputError(f"only one of {self.name} and {test.name} has painted regions")
        classes = set(self.labels)
        if classes.isdisjoint(test.labels) and (only := classes.intersection(test.origin.wrappers[-1:])):
            # The folder of a test set's only class looked like a wrapper, and its groups like classes.
            groups = test.labels if any(self.group_keys()) else None
            test = replace(test, labels=[*only] * len(test), groups=groups)
        check_letter_case([*self.labels, *test.labels], f"{self.name} and {test.name}")
        split = Split(np.arange(len(self)), len(self) + np.arange(len(test)))
        return Dataset(
            [*self.images, *test.images],
            [*self.labels, *test.labels],
            self.group_keys() + test.group_keys(),
            [*as_masks(self.masks, len(self)), *as_masks(test.masks, len(test))],
            {"given": split},
            f"{self.name}, tested on {test.name}",
            self.notes + test.notes,
            [*as_masks(self.found_masks, len(self)), *as_masks(test.found_masks, len(test))],
            self.origin.joined_with(test.origin),
            truth=[*as_masks(self.truth, len(self)), *as_masks(test.truth, len(test))],
            regions=None if self.regions is None or test.regions is None else [*self.regions, *test.regions],
            window=self.window,
        )

    def split_by(self, sides: Sequence[str]) -> "Dataset":
        """Give the dataset the problem that each image's side (train, val, test, or "" for none) defines."""
        present = set(sides) - {""}
        if "train" not in present or len(present) < 2:
            return self
        side = np.array(sides)
        is_test = side == ("test" if "test" in present else "val")
        problems = {"given": Split(np.flatnonzero(~is_test & (side != "")), np.flatnonzero(is_test))}
        use = "join the training set" if "test" in present else "are the test set"
        remark = f"the validation images {use}" if "val" in present else ""
        return replace(self, problems=problems, origin=replace(self.origin, split=remark))


def check_letter_case(labels: Iterable[Any], where: str) -> None:
    """Refuse labels that differ only in letter case, which are most likely one class."""
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        if isinstance(label, str) and (first := spellings.setdefault(label.casefold(), label)) != label:
            raise InputError(
                f"the labels {first!r} and {label!r} of {where} differ only in letter case; "
                "spell them alike, or give them different names"
            )


def _each_mask(masks: Masks) -> Iterator[Any]:
    for mask in () if masks is None else masks:
        if isinstance(mask, Region):
            yield from _each_mask([mask.label_volume, mask.mask])
        else:
            yield from mask.paths if isinstance(mask, MaskFiles) else [mask]
