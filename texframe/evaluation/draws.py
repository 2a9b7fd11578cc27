"""Divides a dataset into training and test images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np

from texframe.core.errors import InputError
from texframe.core.parameters import Between, check_parameters
from texframe.data.dataset import Dataset, Split
from texframe.data.groups import Duplicates
from texframe.models.folds import deal_folds, groups_by_class, seed_of
from texframe.models.pipeline import Pipeline

DEFAULT_FOLDS = 5


class Draw(NamedTuple):
    train: np.ndarray
    test: np.ndarray
    seed: int
    problem: str = ""


@dataclass(frozen=True)
class Protocol:
    """How to evaluate. By default on the dataset's own split, or else by stratified 5-fold cross-validation.

    Parameters
    ----------
    folds : int, optional
    train_per_class : int, optional
        Train on this many random images of each class, and test on the rest or on the dataset's own test images.
    repeats : int
        How often to do it, each time with another seed.
    seed : int
    duplicates : {"near", "exact"}
        Which images share a fold: all that show the same piece of surface, or only identical ones, as in published
        protocols that draw images at random.
    """

    folds: Annotated[int, Between(2)] | None = None
    train_per_class: Annotated[int, Between(1)] | None = None
    repeats: Annotated[int, Between(1, 10_000)] = 1
    seed: Annotated[int, Between(0, 2**31)] = 0
    duplicates: Duplicates = "near"

    def check(self, has_own_split: bool) -> None:
        check_parameters(self)
        if self.folds and self.train_per_class:
            raise InputError("`folds` and `train_per_class` are two ways to evaluate; give one of them")
        if self.folds and has_own_split:
            raise InputError("`folds` does not apply: the dataset has its own training and test images")

    def draws(
        self, y: np.ndarray, groups: np.ndarray, classes: Sequence[Any], problems: dict[str, Split]
    ) -> list[Draw]:
        """No group is divided, unless the dataset's own split divides it."""
        self.check(bool(problems))
        draws = []
        for repeat in range(self.repeats):
            seed = seed_of(self.seed, repeat)
            if problems:
                for name, (train, test) in problems.items():
                    if self.train_per_class:
                        alone = np.arange(len(train))
                        train = train[self._few_of_each(y[train], alone, classes, seed, tests_the_rest=False).train]
                    draws.append(Draw(train, test, seed, name))
            elif self.train_per_class:
                draws.append(Draw(*self._few_of_each(y, groups, classes, seed, tests_the_rest=True), seed))
            else:
                draws += [Draw(*split, seed) for split in self._folds(y, groups, classes, seed)]
        for draw in draws:
            if len(untrained := np.setdiff1d(range(len(classes)), y[draw.train])):
                raise InputError(f"class {classes[untrained[0]]!r} has no training images")
            if not len(draw.test):
                raise InputError("there are no test images")
        return draws

    def check_limits(self, dataset: Dataset, pipelines: Sequence[Pipeline], *, saving: bool = False) -> None:
        """Refuse, before any image is read, the training sets that are sure to be too large for a classifier."""
        if dataset.regions is not None:
            return
        y = dataset.encoded_labels()[1]
        sides = (
            [dataset.trainable]
            if saving or not dataset.problems
            else [each.train for each in dataset.problems.values()]
        )
        for train in sides:
            sizes = np.bincount(y[train])
            if self.train_per_class and not saving:
                sizes = sizes.clip(max=self.train_per_class)
            elif not (dataset.problems or saving):
                sizes -= -(-sizes // (self.folds or DEFAULT_FOLDS))
            for pipeline in pipelines:
                pipeline.check_size(sizes, has_masks=dataset.masks is not None)

    def summary(self, draws: Sequence[Draw]) -> str:
        if self.train_per_class:
            text = f"{self.train_per_class} random training images a class"
        else:
            text = "its own split" if draws[0].problem else f"{len(draws) // self.repeats}-fold cross-validation"
        return text + (f", {self.repeats} times" if self.repeats > 1 else "")

    def _folds(self, y: np.ndarray, groups: np.ndarray, classes: Sequence[Any], seed: int) -> list[Split]:
        for label in np.flatnonzero(groups_by_class(y, groups) < 2).tolist():
            size = np.count_nonzero(y == label)
            has = "only one image" if size == 1 else f"{size} images, but they are copies or of one group"
            raise TooFewImages(
                f"class {classes[label]!r} is too small to evaluate: it has {has}", by_groups=bool(size > 1)
            )
        available = len(np.unique(groups))
        folds = self.folds or min(DEFAULT_FOLDS, available)
        if folds > available:
            message = f"`folds={folds}` is more than the {available} independent images or groups"
            raise TooFewImages(message, by_groups=folds <= len(y))
        fold_of = deal_folds(y, groups, folds, seed)
        return [Split(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)]

    def _few_of_each(
        self, y: np.ndarray, groups: np.ndarray, classes: Sequence[Any], seed: int, *, tests_the_rest: bool
    ) -> Split:
        """Take whole groups until every class has enough images. The rest of a taken group is on neither side."""
        wanted, rng = self.train_per_class or 0, np.random.default_rng(seed)
        _, group_of = np.unique(groups, return_inverse=True)
        order = np.lexsort([rng.random(len(y)), rng.random(len(y))[group_of]])
        train = [order[y[order] == label][:wanted] for label in range(len(classes))]
        test = np.flatnonzero(~np.isin(groups, groups[np.concatenate(train)]))
        tested = np.bincount(y[test], minlength=len(classes))
        for label, chosen in enumerate(train):
            if len(chosen) < wanted or (tests_the_rest and not tested[label]):
                size = np.count_nonzero(y == label)
                why = f"its {size} images leave none to test" if size >= wanted else f"it has only {size} images"
                apart = " outside the training images' groups" if size > wanted else ""
                raise TooFewImages(
                    f"class {classes[label]!r} is too small for `train_per_class={wanted}`: {why}{apart}",
                    by_groups=bool(apart),
                )
        return Split(np.sort(np.concatenate(train)), test)


class TooFewImages(InputError):
    """Draws that the dataset cannot supply. ``by_groups`` says that it could, if its images were independent."""

    def __init__(self, message: str, *, by_groups: bool = False) -> None:
        super().__init__(message)
        self.by_groups = by_groups
