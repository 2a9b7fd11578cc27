"""Decides what each column of a list holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from texframe.core.discovery import get_registry
from texframe.core.errors import InputError, unknown
from texframe.data.layouts.tables import Table
from texframe.data.names import GROUP_WORD
from texframe.data.reading import listed_suffixes

# As `_key` spells them, the likeliest first.
PATH_NAMES = (
    *("path", "filepath", "imagepath", "imgpath", "file", "filename", "imagefile", "imagefilename", "fname"),
    *("imagename", "imgname", "image", "img", "imageid", "imgid", "fileid", "id"),
)
LABEL_NAMES = ("label", "classname", "class", "category", "target", "classlabel", "classid")
MASK_NAMES = ("mask", "maskpath", "maskfile")
ANNOTATION_NAMES = ("truth", "regions")
GROUP_NAME = re.compile(rf"(?:id)?(?:{GROUP_WORD})(?:e?s)?(?:ids?|no|nr|num|number|name|code)?")
PLURALS = {f"{name}s": name for name in (*PATH_NAMES, "label", "target")} | {"classes": "class"}


class Columns(NamedTuple):
    """Positions in a table's header."""

    path: int
    labels: list[int]  # the candidates, the likeliest first
    groups: list[int]
    split: int | None
    mask: int | None
    regions: int | None
    annotations: list[int]  # images that mark defects or regions, and are no samples
    truth: int | None


@dataclass(frozen=True)
class ColumnChoice:
    """The columns that the user named; None leaves one to be recognised. ``group`` may be "none"."""

    path: str | None = None
    label: str | None = None
    group: str | None = None

    @property
    def group_column(self) -> str | None:
        return None if self.wants_no_groups else self.group

    @property
    def wants_no_groups(self) -> bool:
        return self.group is not None and self.group.lower() == "none"

    @property
    def named(self) -> dict[str, str]:
        """The columns that were named, by their options."""
        names = {"path_column": self.path, "label_column": self.label, "group": self.group_column}
        return {option: name for option, name in names.items() if name is not None}

    def header_score(self, cells: Sequence[str]) -> int:
        """Above 0 for cells that name the path column, and highest if they name others too, as a title does not."""
        keys = set(map(_key, cells))
        wanted = PATH_NAMES if self.path is None else (_key(self.path),)
        rank = next((len(wanted) - at for at, name in enumerate(wanted) if name in keys), 0)
        named = map(_key, filter(None, (self.label, self.group_column)))
        known = {*LABEL_NAMES, *MASK_NAMES, *ANNOTATION_NAMES, "split", *named}
        has_others = bool(keys & known) or any(map(GROUP_NAME.fullmatch, keys))
        # Known neighbours outweigh unknown ones, and those outweigh how usual the path column's name is.
        company = 2 * has_others + (len(keys - {""}) > 1)
        return rank + len(PATH_NAMES) * company if rank else 0

    def missing_header(self, path: Path) -> InputError:
        wanted = f"the column {self.path}" if self.path else "a column such as path, file, image or image_id"
        return InputError(f"{path} needs a header row with {wanted}; `path_column` names the column of images")

    def is_met_by(self, header: Sequence[str]) -> bool:
        return set(map(_key, self.named.values())) <= set(map(_key, header))

    def columns_of(self, table: Table) -> Columns:
        keys = list(map(_key, table.header))
        chosen = {option: _position(table, name) for option, name in self.named.items()}
        claimed = {chosen.get("path_column"), chosen.get("label_column")}

        def recognised(names: Sequence[str]) -> list[int]:
            found = [[at for at, key in enumerate(keys) if key == name and at not in claimed] for name in names]
            if twice := next((same for same in found if len(same) > 1), None):
                raise InputError(f"{table} has two columns named {table.header[twice[0]]}")
            return [same[0] for same in found if same]

        paths = [chosen["path_column"]] if self.path is not None else recognised(PATH_NAMES)
        if not paths:
            raise InputError(f"{table} has no column of images; name it with `path_column`")
        labels = [chosen["label_column"]] if self.label is not None else recognised(LABEL_NAMES)
        if self.label is None and labels and keys[labels[0]] == "label":
            labels = labels[:1]
        if self.group is None:
            groups = [at for at, key in enumerate(keys) if GROUP_NAME.fullmatch(key) and at not in claimed]
        else:
            groups = [] if self.wants_no_groups else [chosen["group"]]
        split, mask, regions = (next(iter(recognised(names)), None) for names in (["split"], MASK_NAMES, ["regions"]))
        if regions is not None and labels and not _names_files(table, regions):
            regions = None  # beside a label, a column of that name may as well hold countries
        truth = next((at for at in recognised(["truth"]) if _names_files(table, at)), None)
        return Columns(paths[0], labels, groups, split, mask, regions, recognised(ANNOTATION_NAMES), truth)


def is_own_output(header: Sequence[str]) -> bool:
    """Whether a table holds texframe's predictions, or its features, which have names such as ``lbp_r1=00000111``."""
    if header[0] != "path":
        return False
    feature = re.compile(rf"(?:{'|'.join(map(re.escape, get_registry().names('operator')))})\d*_.+|\w+_\w+=.+")
    features = [name for name in header[1:] if name not in ("label", "group", "part")]
    is_features = bool(features) and all(map(feature.fullmatch, features))
    return is_features or ("score" in header and not {"runner_up", "predicted", "defective"}.isdisjoint(header))


def _key(name: str) -> str:
    """The same for ``Patient ID``, ``patient_id`` and ``PatientID``."""
    key = re.sub(r"[\W_]", "", name.casefold()) or name
    return PLURALS.get(key, key)


def _names_files(table: Table, column: int) -> bool:
    suffixes = listed_suffixes()
    return any(cells[column].lower().endswith(suffixes) for _, cells in table.rows())


def _position(table: Table, name: str) -> int:
    exact = [at for at, cell in enumerate(table.header) if cell == name]
    alike = exact or [at for at, cell in enumerate(table.header) if _key(cell) == _key(name)]
    if not alike:
        raise InputError(f"{table}: {unknown('column', name, filter(None, table.header))}")
    if len(alike) > 1:
        raise InputError(f"{table} has two columns named {name}")
    return alike[0]
