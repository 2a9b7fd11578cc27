"""Reads the rows of a CSV file or an Excel workbook, from the header down."""

import csv
import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from texframe.core.errors import InputError, summarise
from texframe.data.layouts.text import read_text

DELIMITERS = ",;\t|"
HEADER_SEARCH_ROWS = 100
MAX_SHEET_CELLS = 10**7
UNCALCULATED = "#FORMULA!"  # stands for a formula whose value the workbook does not hold

Row = tuple[int, list[str]]  # its number as an editor shows it, and its cells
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
        return [table for name, rows in _sheets(path) for table in _sheet_table(path, name, rows, score)]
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


def _sheets(path: Path) -> Iterator[tuple[str, list[Row]]]:
    """The name of each visible sheet, and its rows that are not empty."""
    workbook, values = _workbook(path, values=False), None
    for sheet in workbook.worksheets:
        if sheet.sheet_state != "visible":
            continue
        if sheet.max_row * sheet.max_column > MAX_SHEET_CELLS:
            raise InputError(f"{path}: the sheet {sheet.title!r} spans {sheet.dimensions}; save the list as CSV")
        texts = []
        for cells in sheet.iter_rows():
            if any(cell.data_type == "f" for cell in cells):
                values = values or _workbook(path, values=True)
            texts.append([_text(cell, values and values[sheet.title]) for cell in cells])
        for merged in sheet.merged_cells.ranges:  # one patient's cell may span the rows of all their images
            column = merged.min_col - 1
            for row in texts[merged.min_row : merged.max_row]:
                if any(row):
                    row[column] = texts[merged.min_row - 1][column]
        yield sheet.title, [(number, row) for number, row in enumerate(texts, 1) if any(row)]


def _workbook(path: Path, *, values: bool) -> Any:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it does not know
            return openpyxl.load_workbook(path, data_only=values)
    except (OSError, MemoryError):
        raise
    except Exception as error:  # the zip and XML parsers raise all sorts
        raise InputError(f"{path} is not an Excel workbook, or is damaged ({summarise(error)})") from error


def _text(cell: Any, calculated: Any) -> str:
    """A cell as Excel would write it to a CSV file. ``calculated`` is its sheet with the values of the formulas."""
    if cell.data_type == "f":
        cell = calculated[cell.coordinate]
        if cell.value is None and cell.data_type == "n":
            return UNCALCULATED
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        is_padded = set(cell.number_format) == {"0"}  # the format 000 shows 7 as 007
        return str(int(value)).zfill(len(cell.number_format) * is_padded)
    return "" if value is None else str(value).strip()
