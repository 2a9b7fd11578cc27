"""Finds the file that a list's cell stands for: a path, or an id without its folder or suffix."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from texframe.core.errors import InputError
from texframe.core.wording import some
from texframe.data.layouts.found_masks import SortedFiles
from texframe.data.layouts.listing import File, below_root
from texframe.data.names import clean_label, side_of, stem_of, without_point
from texframe.data.reading import listed_suffixes
from texframe.data.series import is_series


def beside(folder: Path, cell: str) -> str:
    """The path that a cell spells out, with either kind of slash."""
    return os.fspath(folder / cell.replace("\\", "/"))


class Locator:
    """Locates the cells of lists. ``search`` lists the files to search, and is called only if a cell is no path."""

    def __init__(self, search: Callable[[], SortedFiles]) -> None:
        self.search, self.suffixes = search, listed_suffixes()
        self._by_folder: dict[tuple[str, ...], dict[str, list[File]]] = {}

    @cached_property
    def files(self) -> SortedFiles:
        return self.search()

    @cached_property
    def _by_id(self) -> dict[str, list[File]]:
        index = defaultdict(list)
        for file in self.files.images:
            index[_id_key(stem_of(file[1]))].append(file)
        return index

    def locate(self, folder: Path, cells: Sequence[str], hints: Sequence[tuple[str, str]]) -> list[str]:
        """Each cell's file, or the path it spells if there is none. A side and a label help to tell namesakes apart."""
        paths = [beside(folder, cell) for cell in cells]
        # Where one cell of a folder is a path, its neighbours are too: a missing file must not find a namesake.
        folders = [cell.replace("\\", "/").rpartition("/")[0] for cell in cells]
        has_suffix = [cell.lower().endswith(self.suffixes) for cell in cells]
        real: set[str] = set()
        for path, name, is_named in zip(paths, folders, has_suffix, strict=True):
            if is_named and name not in real and os.path.lexists(path):
                real.add(name)
        for at, cell in enumerate(cells):
            is_path = folders[at] in real if has_suffix[at] else _is_image(paths[at])
            if not is_path and not (has_suffix[at] and Path(cell).is_absolute()):
                paths[at] = self._find(cell, has_suffix[at], hints[at]) or paths[at]
        return paths

    def _find(self, cell: str, has_suffix: bool, hints: tuple[str, str]) -> str | None:
        *folder, name = [part for part in cell.replace("\\", "/").split("/") if part != "."] or [""]
        stem = stem_of(name) if has_suffix else name
        trail: tuple[str, ...] = (_id_key(stem),)
        found = self._by_id.get(trail[0], [])
        for hint in (*reversed(folder), *hints):
            if len(found) > 1 and (fewer := self._in_folders(trail, found).get(_plain(hint))):
                found, trail = fewer, (*trail, hint)
        found = [
            file
            for file in found
            if (not has_suffix or _plain(file[1]) == _plain(name)) and _folders_agree(file[0], folder)
        ]
        found = [file for file in found if stem_of(file[1]) == stem] or found
        if len(found) > 1:
            raise InputError(
                f"{cell!r} may be any of {some([below_root(file) for file in found])} in {self.files.listing.root}; "
                "list its path instead"
            )
        return self.files.listing.path(found[0]) if found else None

    def _in_folders(self, trail: tuple[str, ...], files: list[File]) -> dict[str, list[File]]:
        """Namesakes by the names and the sides of their folders; kept, as a thousand classes may each have a 0.png."""
        if trail not in self._by_folder:
            index = self._by_folder[trail] = defaultdict(list)
            for file in files:
                for name in {*map(_plain, file[0]), *map(side_of, file[0])} - {""}:
                    index[name].append(file)
        return self._by_folder[trail]


def _is_image(path: str) -> bool:
    return os.path.isfile(path) or is_series(path)  # noqa: PTH113 (no errors)


def _plain(name: str) -> str:
    return clean_label(name).casefold()


def _id_key(stem: str) -> str:
    """Spreadsheets drop the zeros in front of a number."""
    stem = without_point(stem)
    return stem.lstrip("0") if stem.isdecimal() else _plain(stem)


def _folders_agree(actual: Sequence[str], written: Sequence[str]) -> bool:
    """Whether one ends in the other: a list may leave the outer folders out, or begin with its own folder's name."""
    pairs = zip(reversed(actual), reversed(written), strict=False)
    return bool(actual or not written) and all(_plain(one) == _plain(other) for one, other in pairs)
