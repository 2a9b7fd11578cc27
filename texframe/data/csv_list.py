"""Datasets listed in a CSV file, as spreadsheets save it."""

import csv
import io
import os
from collections.abc import Iterator
from pathlib import Path

from texframe.core.errors import InputError
from texframe.data.dataset import SPLIT_NAMES, Dataset
from texframe.data.folders import clean_label
from texframe.data.text import read_text

COLUMNS = ("path", "label", "group", "split", "mask")
DELIMITERS = ",;\t|"


def read_list(path: Path) -> Dataset:
    rows: dict[tuple[str, str], dict[str, str]] = {}
    repeats = 0
    for line, row in _rows(path):
        if not row["path"]:
            raise InputError(f"{path}, line {line}: the path is empty")
        if "split" in row:
            if row["split"].lower() not in SPLIT_NAMES:
                raise InputError(f"{path}, line {line}: the split is {row['split']!r}; write train, val or test")
            row["split"] = SPLIT_NAMES[row["split"].lower()]
        row |= {column: _locate(path, row[column]) for column in ("path", "mask") if row.get(column)}
        row["label"] = clean_label(row.get("label", ""))
        earlier = rows.setdefault((row["path"], row.get("mask", "")), row)
        if differing := [column for column in row if row[column] != earlier[column]]:
            column = differing[0]
            raise InputError(
                f"{path}, line {line}: {row['path']} has the {column} {row[column]!r} here, "
                f"but {earlier[column]!r} above"
            )
        repeats += earlier is not row
    if not rows:
        raise InputError(f"{path} lists no images")
    paths, labels, groups, sides, masks = ([row.get(column, "") for row in rows.values()] for column in COLUMNS)
    notes = [f"{repeats} rows of {path.name} repeat an earlier one and count once"] if repeats else []
    listed_masks = [mask or None for mask in masks] if any(masks) else None
    dataset = Dataset(paths, labels, groups if any(groups) else None, listed_masks, name=str(path), notes=notes)
    return dataset.split_by(sides)


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row below the header that is not empty, with its line number."""
    lines = io.StringIO(read_text(path)).readlines()
    start, delimiter = _find_header(path, lines)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        header = [cell.strip().lower() for cell in next(reader)]
        if twice := [column for column in COLUMNS if header.count(column) > 1]:
            raise InputError(f"{path} has two columns named {twice[0]}")
        for cells in reader:
            cells, line = [cell.strip() for cell in cells], start + reader.line_num
            if any(cells[len(header) :]):
                raise InputError(f"{path}, line {line}: more cells than columns; quote a cell that holds {delimiter!r}")
            if any(cells) and [cell.lower() for cell in cells] != header:
                row = zip(header, cells + [""] * len(header), strict=False)
                yield line, {column: cell for column, cell in row if column in COLUMNS}
    except csv.Error as error:
        raise InputError(f"{path}, line {start + reader.line_num}: {error}; check the quotation marks") from None


def _find_header(path: Path, lines: list[str]) -> tuple[int, str]:
    """The header is the first line with a cell named path, which also shows the delimiter."""
    for number, line in enumerate(lines):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            if "path" in (cell.strip().strip('"').strip().lower() for cell in line.split(delimiter)):
                return number, delimiter
    raise InputError(f"{path} needs a header row that names the columns path and label (optional: group, split, mask)")


def _locate(listing: Path, cell: str) -> str:
    return os.fspath(listing.parent / cell.replace("\\", "/"))
