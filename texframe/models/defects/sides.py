"""Decides which images of a dataset are learned as good, and which are tested."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from texframe.core.errors import BadImages, ImageError, InputError, unknown
from texframe.core.wording import counted, option, some
from texframe.data.dataset import Dataset
from texframe.data.groups import Duplicates, linked_groups
from texframe.data.masks import load_truth
from texframe.data.names import GOOD_LABELS, natural_key
from texframe.data.sources import as_masks
from texframe.features.stream import describe_all
from texframe.features.tables import FeatureTables
from texframe.models.duplicate_groups import copy_pairs
from texframe.runtime.threads import parallel_map


@dataclass
class GoodImages:
    dataset: Dataset
    groups: np.ndarray  # numbers that copies, and the members of a given group, share
    sizes: np.ndarray  # each image's height and width


@dataclass
class Sides:
    """A dataset as the detector uses it. No good image is a test image, or a copy of one."""

    good: GoodImages
    test: Dataset
    is_defective: np.ndarray  # of each test image
    copies: int  # the training images that were left out as copies of test images
    group_overlap: int  # the test images whose given group is learned from
    skipped: list[str]
    notes: list[str]


def good_labels(dataset: Dataset, chosen: Collection[str] = ()) -> set[str]:
    """The labels of the good images. If no training image has a label, they are all good."""
    labels = sorted(set(map(str, dataset.labels)) - {""}, key=natural_key)
    for label in chosen:
        if label not in labels:
            raise unknown("label", label, labels)
    named = ([label for label in labels if label.casefold() == word] for word in GOOD_LABELS)
    good = set(chosen or next(filter(None, named), ()))
    if not any(dataset.labels[image] for image in dataset.trainable):
        return good | {""}
    if not good:
        raise InputError(
            f"none of the labels of {dataset.name} ({some(labels, 6)}) is good; "
            f"name each label of good images, as in {option('good', labels[0])}"
        )
    return good


def choose_sides(dataset: Dataset, good: Collection[str], duplicates: Duplicates, *, skip_bad: bool = False) -> Sides:
    """Every image that will be used is decoded here, so that bad files are found before the slow work."""
    if duplicates not in ("near", "exact"):
        raise unknown("kind of duplicates", duplicates, ("near", "exact"))
    dataset, notes = _usable_rows(dataset, good)
    tables = describe_all(dataset.images, dataset.masks, [], (), "near")
    is_marked = _read_truth(dataset, tables)
    skipped = [tables.errors[image] for image in sorted(tables.errors)]
    if skipped and not (skip_bad and set(dataset.trainable.tolist()) - tables.errors.keys()):
        raise BadImages(skipped, len(dataset))
    if marked := [image for image in dataset.trainable.tolist() if is_marked[image]]:
        notes.append(f"marked by a truth mask, and so not learned from: {counted(len(marked), 'image')}")
    if skipped or marked:
        usable = np.setdiff1d(range(len(dataset)), [*tables.errors, *marked])
        dataset, tables = dataset.subset(usable), tables.only(usable, [])
    if duplicates == "exact":
        tables.signatures = None
    trained, keys = dataset.trainable, dataset.group_keys()
    tested, pairs = np.setdiff1d(range(len(dataset)), trained), copy_pairs(tables, trained).tolist()
    surfaces = linked_groups([None] * len(dataset), pairs=pairs)
    learned = trained[~np.isin(surfaces[trained], surfaces[tested])]
    if copies := len(trained) - len(learned):
        notes.append(f"copies of test images are not learned from, which leaves out {counted(copies, 'good image')}")
    learned_groups = {keys[image] for image in learned} - {None}
    if overlap := sum(keys[image] in learned_groups for image in tested):
        notes.append(f"the given split flatters the result: the group of {counted(overlap, 'test image')} is learned")
    groups = linked_groups(keys, pairs=pairs)[learned]
    _check_independent(groups, copies, has_groups=bool(learned_groups))
    test = dataset.subset(tested)
    is_defective = np.array([str(label) not in good for label in test.labels], bool)
    images = GoodImages(dataset.subset(learned), groups, tables.sizes[learned])
    return Sides(images, test, is_defective, copies, overlap, skipped, notes)


def _usable_rows(dataset: Dataset, good: Collection[str]) -> tuple[Dataset, list[str]]:
    """The good training images and the labelled test images, with a note on the rest."""
    if len(dataset.problems) > 1:
        raise InputError(f"{dataset.name} has several splits, but defects are learned from one")
    labels, trainable = list(map(str, dataset.labels)), dataset.trainable.tolist()
    tested = [image for _, test in dataset.problems.values() for image in test.tolist()]
    trained, known = [at for at in trainable if labels[at] in good], [at for at in tested if labels[at]]
    if not trained:
        raise InputError(f"{dataset.name} has no good image to learn from")
    if known and not set(good) - {""} and len(kinds := sorted({labels[at] for at in known})) > 1:
        raise InputError(f"no test image is labelled good; name their label, as in {option('good', kinds[0])}")
    notes = []
    if others := sorted({labels[at] or "no label" for at in set(trainable) - set(trained)}, key=natural_key):
        count, hint = len(trainable) - len(trained), "" if tested else "; to be scored, they need a test side"
        notes.append(f"not good, and so not learned from: {counted(count, 'image')} ({some(others)}){hint}")
    if len(known) < len(tested):
        notes.append(f"without a label, and so not scored: {counted(len(tested) - len(known), 'test image')}")
    return dataset.subset(sorted(trained + known)), notes


def _read_truth(dataset: Dataset, tables: FeatureTables) -> list[bool]:
    """Whether each image's truth mask marks any pixel. One that cannot be used joins the tables' errors."""
    masks, paths = as_masks(dataset.truth, len(dataset)), dataset.paths

    def marks(at: int) -> bool:
        try:
            return masks[at] is not None and bool(load_truth(masks[at], tuple(tables.sizes[at])).any())
        except ImageError as error:
            tables.errors.setdefault(at, f"{paths[at]}: truth {error}")
            return False

    return list(parallel_map(marks, range(len(dataset))))


def _check_independent(groups: np.ndarray, copies: int, *, has_groups: bool) -> None:
    if len(np.unique(groups)) > 1:
        return
    need = "a threshold needs two or more independent good images"
    if len(groups) > 1:
        remedy = "`group=none`" if has_groups else "`duplicates=exact`"
        raise InputError(f"{need}, but all {len(groups):,} are copies or of one group; if they are not, give {remedy}")
    raise InputError(f"{need}, not {len(groups)}" + f"; {copies:,} more are copies of test images" * bool(copies))
