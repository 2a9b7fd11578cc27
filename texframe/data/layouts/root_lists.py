"""Reads a folder by the lists at its root, which outrank its folder names."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from texframe.core.errors import InputError
from texframe.core.wording import some
from texframe.data.dataset import Dataset
from texframe.data.layouts.columns import ColumnChoice, is_own_output
from texframe.data.layouts.folder_roles import AmbiguousLayout, sides_of
from texframe.data.layouts.folders import FROM_PATTERN, leave_out
from texframe.data.layouts.found_masks import SortedFiles
from texframe.data.layouts.listing import File, folders_of, shared_depth
from texframe.data.layouts.lists import ImageList, form_a_split, missing_label_column, read_lists
from texframe.data.layouts.locating import Locator
from texframe.data.layouts.tables import read_tables
from texframe.data.names import LIST_FOLDERS, PORTION_FOLDER, side_of
from texframe.runtime.files import FOLDER_LIST


class RootLists:
    """The lists of images that lie at a folder's root, in its wrappers, or in a folder such as train or lists."""

    def __init__(self, files: SortedFiles, choice: ColumnChoice) -> None:
        self.files, self.choice, self.locator = files, choice, Locator(lambda: files)
        self.lists: list[ImageList] = []
        self.faults: list[InputError] = []  # why other tables are no lists
        folders = folders_of(files.images)
        trunk = folders[0][: shared_depth(folders)]
        for folder, name in files.listing.tables:
            is_aside = folder and (side_of(folder[-1]) or folder[-1].lower() in LIST_FOLDERS)
            above = folder[:-1] if is_aside else folder
            if above == trunk[: len(above)] and "submission" not in name.lower():
                self._consider(Path(files.listing.path((folder, name))))

    @cached_property
    def file_at(self) -> dict[str, File]:
        return dict(zip(self.files.listing.paths(self.files.images), self.files.images, strict=True))

    def _consider(self, path: Path) -> None:
        """A table that cannot be read is an error at once only if its name says that it holds the labels."""
        try:
            tables = read_tables(path, self.choice.header_score) if path.is_file() else []
        except InputError as error:
            if _is_named_for_labels(path):
                raise
            self.faults.append(error)
            return
        if not tables and _is_named_for_labels(path):
            self.faults.append(self.choice.missing_header(path))
        for table in tables:
            if not is_own_output(table.header):
                try:
                    self.lists.append(ImageList(table, self.choice.columns_of(table)))
                except InputError as error:
                    if not self.choice.named:
                        raise
                    self.faults.append(error)

    def read(self, by_folders: Callable[[], Dataset], *, labelled: bool) -> Dataset:
        """The dataset by its lists if they hold labels; otherwise ``by_folders``, with any groups that they hold."""
        with_labels = [each for each in self.lists if each.has_labels and not self._numbers_the_classes(each)]
        if matching := [each for each in with_labels if self._names_an_image(each)]:
            try:
                listed = self._read_best(matching, labelled=labelled)
            except AmbiguousLayout:
                if labelled:
                    raise
                dataset = by_folders()
                return replace(dataset, labels=[""] * len(dataset))
            return self._completed(listed, by_folders, labelled=labelled)
        root = self.files.listing.root
        mismatches = [
            InputError(f"{each.table} names none of the images in {root}; `path_column` names the column of images")
            for each in with_labels
        ]
        if self.choice.label is not None:
            raise next(iter(mismatches), self._missing_column("label_column"))
        dataset = by_folders()
        if labelled and not _may_be_classes(set(dataset.labels)):
            errors = (*mismatches, *map(missing_label_column, self.lists), *self.faults)
            if error := next(filter(None, errors), None):
                raise error
        return self.add_groups(dataset)

    def _missing_column(self, option: str) -> InputError:
        root, column = self.files.listing.root, self.choice.named[option]
        return next(
            iter(self.faults), InputError(f"`{option}={column}` names a column, but {root} has no list with it")
        )

    def _numbers_the_classes(self, each: ImageList) -> bool:
        """Whether a table gives each class folder an id, which may happen to be the name of an image too."""
        if not each.columns.labels:
            return False
        rows = [(cells[each.columns.path], cells[each.columns.labels[0]]) for _, cells in each.table.rows()]
        names = {name for _, name in rows}
        if len(names) < len(rows) or len(rows) >= len(self.files.images):
            return False
        folder_names = {name for folder in folders_of(self.files.images) for name in folder}
        return names <= folder_names and all(number.isdecimal() for number, _ in rows)

    def _names_an_image(self, each: ImageList) -> bool:
        cells = [cells[each.columns.path] for _, cells in each.table.rows()]
        try:
            paths = self.locator.locate(each.table.path.parent, cells, [("", "")] * len(cells))
        except InputError:  # a cell fits several images, which its side or label may yet tell apart
            return True
        return any(path in self.file_at for path in paths)

    def _read_best(self, lists: list[ImageList], *, labelled: bool) -> Dataset:
        """By labels.csv; else by lists that form a split; else by any, if all agree."""
        lists = [each for each in lists if each.table.path.stem.lower() == Path(FOLDER_LIST).stem] or lists
        if form_a_split(lists):
            return read_lists(lists, self.locator, self.choice, labelled=labelled)
        first, *others = (read_lists([each], self.locator, self.choice, labelled=labelled) for each in lists)
        if any(_content(other) != _content(first) for other in others):
            raise AmbiguousLayout(
                f"{self.files.listing.root} has lists that differ ({some([each.name for each in lists])}); "
                f"give one of them, such as {lists[0].table.path}"
            )
        return first

    def _completed(self, listed: Dataset, by_folders: Callable[[], Dataset], *, labelled: bool) -> Dataset:
        """A listed dataset, with what its folder adds: the split, the masks, and the images that no row names."""
        files, file_at, named = self.files, self.file_at, set(listed.files())
        unlisted = [path for path in file_at if path not in named]
        if labelled:
            self._check_coverage(listed, unlisted, by_folders)
            left = [file_at[path] for path in unlisted]
            listed = replace(listed, origin=leave_out(listed.origin, files, left, "that no list names"))
        elif unlisted:
            blanks, nothing = [""] * len(unlisted), [None] * len(unlisted)
            listed = replace(
                listed,
                images=[*listed.images, *unlisted],
                labels=[*listed.labels, *blanks],
                groups=None if listed.groups is None else [*listed.groups, *blanks],
                masks=None if listed.masks is None else [*listed.masks, *nothing],
                truth=None if listed.truth is None else [*listed.truth, *nothing],
                regions=None if listed.regions is None else [*listed.regions, *nothing],
            )
        if not listed.problems and all(path in file_at for path in listed.paths):
            with suppress(AmbiguousLayout):
                sides = sides_of(
                    files.listing.root, folders_of(file_at[path] for path in listed.paths), labels_known=True
                )
                by_image = [sides[file_at[path][0]][0] for path in listed.paths]
                listed = listed.split_by(by_image) if all(by_image) else listed
        return with_found_masks(replace(listed, name=str(files.listing.root)), files)

    def _check_coverage(self, listed: Dataset, unlisted: list[str], by_folders: Callable[[], Dataset]) -> None:
        """A list of a few images, such as the hard cases, must not silently stand for whole class folders."""
        if len(unlisted) <= len(listed):
            return
        try:
            folders = by_folders()
        except AmbiguousLayout:
            return
        if set(folders.labels) & set(listed.labels) and len(set(folders.labels) - {""}) > 1:
            raise InputError(
                f"{listed.name} lists only {len(listed):,} of the {len(listed) + len(unlisted):,} images in the class "
                f"folders beside it; give that list itself, or use the folders with `pattern='([^/]+)/[^/]+$'`"
            )

    def add_groups(self, dataset: Dataset) -> Dataset:
        """Class folders may come with a list that has no labels, but says which patient each image is from."""
        lists = [each for each in self.lists if each.columns.groups and self._names_an_image(each)]
        if not lists or (self.choice.group is None and dataset.origin.groups == FROM_PATTERN):
            if self.choice.named:
                raise self._missing_column(next(iter(self.choice.named)))
            return dataset
        listed = self._read_best(lists, labelled=False)
        group_at = dict(zip(listed.paths, listed.group_keys(), strict=True))
        origin = replace(dataset.origin, groups="").joined_with(replace(listed.origin, labels=""))
        groups = [
            group_at.get(path) or own or "" for path, own in zip(dataset.paths, dataset.group_keys(), strict=True)
        ]
        return replace(dataset, groups=groups, origin=replace(origin, split=dataset.origin.split))


def with_found_masks(dataset: Dataset, files: SortedFiles) -> Dataset:
    """A listed dataset, with the masks that lie near its images."""
    if not files.masks:
        return dataset
    mask_at = {os.path.abspath(files.listing.path(image)): files.mask_of(image) for image in files.masks}  # noqa: PTH100
    return replace(dataset, found_masks=[mask_at.get(os.path.abspath(path)) for path in dataset.paths])  # noqa: PTH100


def _may_be_classes(names: set[str]) -> bool:
    """False for fewer than two folders, and for those that only divide a download, such as part_1 and part_2."""
    return len(names) > 1 and not all(map(PORTION_FOLDER.fullmatch, names))


def _is_named_for_labels(path: Path) -> bool:
    return bool(side_of(path.stem)) or any(word in path.stem.lower() for word in ("label", "metadata"))


def _content(dataset: Dataset) -> dict[str, object]:
    return dict(zip(dataset.paths, zip(dataset.labels, dataset.group_keys(), strict=True), strict=True))
