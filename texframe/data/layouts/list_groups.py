"""The groups of a list's images: from its columns, or else from the folders in its paths."""

import os
from collections import Counter
from pathlib import Path

from texframe.core.errors import InputError
from texframe.core.wording import option
from texframe.data.groups import linked_groups
from texframe.data.layouts.folder_roles import place_under_label, subfolder_groups
from texframe.data.layouts.tables import Table
from texframe.data.names import clean_label

Key = tuple[int, str]  # a group column's position, and a value of it in lower case


def groups_of_rows(cells: list[tuple[str, ...]], names: list[str], table: Table) -> list[str] | None:
    """One group for rows that share a value in any column, however indirectly and in whatever letter case."""
    if not any(map(any, cells)):
        return None
    spellings: dict[Key, str] = {}
    keys = {row: [(at, clean_label(cell).casefold()) for at, cell in enumerate(row) if cell] for row in cells}
    for row, row_keys in keys.items():
        for key in row_keys:
            spellings.setdefault(key, f"{names[key[0]]} {row[key[0]]}" if key[0] else row[0])
    if len(names) > 1:
        least_of = _least_linked(list(spellings), [row_keys for row_keys in keys.values() if row_keys])
        sizes = Counter(column for column, _ in spellings)
        if len(set(least_of.values())) == 1 < max(sizes.values()):
            raise InputError(
                f"the columns {' and '.join(names)} of {table} together link all images into one group; "
                f"choose one, as in {option('group', names[sizes.most_common(1)[0][0]])}, or `group=none`"
            )
        spellings = {key: spellings[least] for key, least in least_of.items()}
    groups = {row: spellings[row_keys[0]] if row_keys else "" for row, row_keys in keys.items()}
    return [groups[row] for row in cells]


def _least_linked(keys: list[Key], rows: list[list[Key]]) -> dict[Key, Key]:
    """For each key, the least of those that rows link it to."""
    columns = [[dict(row).get(column) for row in rows] for column in {column for column, _ in keys}]
    group_of = {key: group for row, group in zip(rows, linked_groups(*columns).tolist(), strict=True) for key in row}
    least: dict[int, Key] = {}
    return {key: least.setdefault(group_of[key], key) for key in sorted(keys)}


def groups_from_subfolders(home: Path, paths: list[str], labels: list[str]) -> list[str] | None:
    """A list of ``class/patient/x.png`` has the groups that its folders would have."""
    prefix = f"{home}{os.sep}"
    keys = [(path.removeprefix(prefix).rpartition(os.sep)[0], label) for path, label in zip(paths, labels, strict=True)]
    places = {(folder, label): place_under_label(Path(folder).parts, label) for folder, label in set(keys)}
    groups = subfolder_groups(places.values())
    return None if groups is None else [groups[places[key]] for key in keys]
