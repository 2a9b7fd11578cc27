"""Datasets that are listed in CSV files or Excel sheets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from texframe.core.errors import InputError
from texframe.core.wording import option, plural, some
from texframe.data.dataset import Dataset, Origin
from texframe.data.layouts.columns import ColumnChoice, Columns
from texframe.data.layouts.list_groups import groups_from_subfolders, groups_of_rows
from texframe.data.layouts.list_labels import check_classes
from texframe.data.layouts.locating import Locator, beside
from texframe.data.layouts.tables import Table
from texframe.data.layouts.workbooks import UNCALCULATED
from texframe.data.names import SPLIT_NAMES, clean_label, side_of, without_point

SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", UNCALCULATED}
CONTROL_CHARACTER = re.compile("[\\0\\x1b]")


@dataclass(frozen=True)
class ImageList:
    """A table with its columns recognised."""

    table: Table
    columns: Columns

    @property
    def side(self) -> str:
        """The side that the name of its sheet, its file or its folder gives, or ""."""
        path = self.table.path
        return side_of(self.table.sheet) or side_of(path.stem) or SPLIT_NAMES.get(path.parent.name.lower(), "")

    @property
    def name(self) -> str:
        return f"{self.table.path.name} (sheet {self.table.sheet})" if self.table.sheet else self.table.path.name

    def names_of(self, positions: Sequence[int | None]) -> list[str]:
        return [self.table.header[at] for at in positions if at is not None]

    @property
    def has_labels(self) -> bool:
        return any(
            cells[at]
            for at in [*self.columns.labels, self.columns.regions]
            if at is not None
            for _, cells in self.table.rows()
        )


class Entry(NamedTuple):
    """One row of a list."""

    path: str
    label: str
    group: tuple[str, ...]  # a cell of each group column
    split: str
    mask: str
    regions: str
    truth: str


def form_a_split(lists: Sequence[ImageList]) -> bool:
    """Whether the lists are such as train.csv and test.csv."""
    sides = [each.side for each in lists]
    return len(lists) > 1 and all(sides) and len(set(sides)) == len(sides)


def read_lists(lists: Sequence[ImageList], locator: Locator, choice: ColumnChoice, *, labelled: bool) -> Dataset:
    """One list, or those that form a split."""
    group_names = {name.casefold(): name for each in lists for name in each.names_of(each.columns.groups)}
    entries: dict[tuple[str, str], Entry] = {}
    origin, notes = Origin(), []
    for each in lists:
        label = _label_column(each, labelled=labelled)
        rows = _entries(each, label, list(group_names), locator, side=each.side if len(lists) > 1 else "")
        if repeats := sum(not _add(entries, each.table, *row, labelled=labelled) for row in rows):
            notes.append(f"{repeats} rows of {each.name} repeat an earlier one and count once")
        origin = origin.joined_with(_origin(each, label))
    paths, labels, cells, sides, masks, regions, truth = map(list, zip(*entries.values(), strict=True))
    if labelled and (choice.label is not None or not any(regions)):
        check_classes(labels, lists[0].table)
    if groups := groups_of_rows(cells, list(group_names.values()), lists[0].table):
        source = f"the {plural('column', len(group_names))} {' and '.join(group_names.values())}"
        origin = replace(origin, groups=source)
    elif choice.group is None and (groups := groups_from_subfolders(lists[0].table.path.parent, paths, labels)):
        origin = replace(origin, groups="the subfolders")
    name = " and ".join(dict.fromkeys(str(each.table.path) for each in lists))
    files = {"masks": _if_any(masks), "regions": _if_any(regions), "truth": _if_any(truth)}
    return Dataset(paths, labels, groups, name=name, notes=notes, origin=origin, **files).split_by(sides)


def _if_any(cells: list[str]) -> Any:
    """A column of files, with None for its empty cells; None if all are empty."""
    return [cell or None for cell in cells] if any(cells) else None


def _origin(each: ImageList, label: int | None) -> Origin:
    columns = each.columns
    used = {columns.path, label, *columns.groups, columns.split, columns.mask, columns.regions, columns.truth}
    source = "" if label is None else f"the column {each.table.header[label]} of {each.name}"
    rows = each.table.rows() if columns.annotations else ()
    marked = [beside(each.table.path.parent, cells[at]) for _, cells in rows for at in columns.annotations if cells[at]]
    origin = Origin(source, files=(str(each.table.path), *marked))
    if unused := [name for at, name in enumerate(each.table.header) if name and at not in used]:
        return origin.leaving_out(f"the {plural('column', len(unused))} {some(unused, 8)} of {each.name}")
    return origin


def _label_column(each: ImageList, *, labelled: bool) -> int | None:
    """The label column, if it is clear. Several will do if they are the same classes under other names."""
    table, columns = each.table, each.columns
    if columns.regions is not None:
        return next(iter(columns.labels), None)
    if len(columns.labels) > 1:
        rows = {tuple(cells[at] for at in columns.labels) for _, cells in table.rows()}
        if any(len(set(values)) < len(rows) for values in zip(*rows, strict=True)):
            names = each.names_of(columns.labels)
            if labelled:
                raise InputError(
                    f"{table} has the columns {' and '.join(names)}; "
                    f"choose the label, as in {option('label_column', names[0])}"
                )
            return None
    if labelled and not columns.labels and (error := missing_label_column(each)):
        raise error
    return next(iter(columns.labels), None)


def missing_label_column(each: ImageList) -> InputError | None:
    """The error for a list without a label column, if it has a column that could be one."""
    table, columns = each.table, each.columns
    taken = {columns.path, columns.split, columns.mask, *columns.annotations}
    others = [at for at, name in enumerate(table.header) if name and at not in taken]
    if not others:
        return None
    likeliest = table.header[min(others, key=columns.groups.__contains__)]
    return InputError(
        f"{table} has no label column among {some(each.names_of(others), 12)}; "
        f"name one, as in {option('label_column', likeliest)}"
    )


def _entries(
    each: ImageList, label: int | None, group_names: list[str], locator: Locator, side: str
) -> list[tuple[int, Entry]]:
    """Each row with its number. ``side`` is that of rows for which no column gives one."""
    table, columns, folder = each.table, each.columns, each.table.path.parent
    own_groups = {table.header[at].casefold(): at for at in columns.groups}
    wanted = [columns.path, label, columns.split, columns.mask, columns.regions, columns.truth]
    wanted += map(own_groups.get, group_names)
    numbers, entries = [], []
    for number, cells in table.rows():
        values = ["" if at is None else cells[at] for at in wanted]
        if not SPREADSHEET_ERRORS.isdisjoint(values):
            raise _spreadsheet_error(table.at(number), values)
        path, name, split, mask, regions, truth, *group = values
        if not path:
            raise InputError(f"{table.at(number)}: the path is empty")
        if CONTROL_CHARACTER.search(name):
            raise InputError(f"{table.at(number)}: the label {name!r} holds a control character")
        if columns.split is not None and split.lower() not in SPLIT_NAMES:
            raise InputError(f"{table.at(number)}: the split is {split!r}; write train, val or test")
        split = SPLIT_NAMES.get(split.lower(), side)
        numbers.append(number)
        files = (cell and beside(folder, cell) for cell in (mask, regions, truth))
        entries.append(Entry(path, clean_label(name), tuple(map(without_point, group)), split, *files))
    if not entries:
        raise InputError(f"{table} lists no images")
    own_side = each.side
    hints = [(entry.split or own_side, entry.label) for entry in entries]
    try:
        paths = locator.locate(folder, [entry.path for entry in entries], hints)
    except InputError as error:
        raise InputError(f"{table}: {error}") from None
    return [(number, Entry(path, *entry[1:])) for number, entry, path in zip(numbers, entries, paths, strict=True)]


def _spreadsheet_error(where: str, values: list[str]) -> InputError:
    if UNCALCULATED in values:
        return InputError(f"{where}: a formula has no stored value; open the workbook in a spreadsheet and save it")
    return InputError(f"{where}: a cell holds the error {min(SPREADSHEET_ERRORS.intersection(values))}")


def _add(entries: dict[tuple[str, str], Entry], table: Table, number: int, entry: Entry, *, labelled: bool) -> bool:
    """Add a row, unless it repeats an earlier one."""
    key = entry.path, entry.mask or entry.regions
    earlier = entries.setdefault(key, entry)
    if earlier is entry:
        return True
    if not labelled and earlier.label != entry.label:
        entries[key], entry = earlier._replace(label=""), entry._replace(label=earlier.label)
    for column, here, above in zip(Entry._fields, entry, earlier, strict=True):
        if here != above:
            here, above = (cells if isinstance(cells, str) else ", ".join(cells) for cells in (here, above))
            raise InputError(f"{table.at(number)}: {entry.path} has the {column} {here!r} here, but {above!r} above")
    return False
