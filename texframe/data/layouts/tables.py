"""Reads the rows of a CSV file or an Excel workbook, from the header down."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from texframe.core.errors import InputError
from texframe.data.layouts.text import read_text
from texframe.data.layouts.workbooks import Row, visible_sheets

DELIMITERS = ",;\t|"
HEADER_SEARCH_ROWS = 100

HeaderScore = Callable[[Sequence[str]], int]  # how much cells look like the header; 0 for not at all


class Table(NamedTuple):
    """A CSV file, or one sheet of a workbook. ``rows`` can be called more than once."""

    path: Path
    sheet: str
    header: list[str]
    rows: Callable[[], Iterator[Row]]

    def __str__(self) -> str:
        return f"{self.path}, sheet {self.sheet!r}" if self.sheet else str(self.path)

    def at(self, number: int) -> str:
        return f"{self}, {'row' if self.sheet else 'line'} {number}"


def read_tables(path: Path, score: HeaderScore) -> list[Table]:
    """The tables of a file that have a header, below any title rows."""
    if path.suffix.lower() == ".xlsx":
        return [table for name, rows in visible_sheets(path) for table in _sheet_table(path, name, rows, score)]
    return list(_text_table(path, score))


def _text_table(path: Path, score: HeaderScore) -> Iterator[Table]:
    lines = io.StringIO(read_text(path)).readlines()
    filled = ((number, line) for number, line in enumerate(lines) if line.strip(f'{DELIMITERS}" \n'))
    # The header shows the delimiter: the one that makes a line look most like it.
    readings = [
        (score([cell.strip().strip('"').strip() for cell in line.split(delimiter)]), number, delimiter)
        for number, line in islice(filled, HEADER_SEARCH_ROWS)
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True)
    ]
    best, start, delimiter = max(readings, key=lambda reading: reading[0], default=(0, 0, ""))
    if not best:
        return

    def all_rows() -> Iterator[Row]:
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield start + reader.line_num, [cell.strip() for cell in cells]
        except csv.Error as error:
            raise InputError(f"{path}, line {start + reader.line_num}: {error}; check the quotation marks") from None

    def rows() -> Iterator[Row]:
        for number, cells in _data_rows(header, all_rows()):
            if any(cells[len(header) :]):
                raise InputError(
                    f"{path}, line {number}: more cells than columns; quote a cell that holds {delimiter!r}"
                )
            yield number, cells

    header = next(all_rows())[1]
    yield Table(path, "", header, rows)


def _data_rows(header: list[str], rows: Iterable[Row]) -> Iterator[Row]:
    """The rows that are neither empty nor the header, which recurs where lists were joined."""
    lowered = [cell.lower() for cell in header]
    for number, cells in rows:
        if any(cells) and (cells[0].lower() != lowered[0] or [cell.lower() for cell in cells] != lowered):
            yield number, cells + [""] * (len(header) - len(cells))


def _sheet_table(path: Path, name: str, rows: list[Row], score: HeaderScore) -> Iterator[Table]:
    scores = [score(cells) for _, cells in rows[:HEADER_SEARCH_ROWS]]
    if any(scores):
        start = scores.index(max(scores))
        header = rows[start][1]
        yield Table(path, name, header, lambda: _data_rows(header, rows[start:]))
