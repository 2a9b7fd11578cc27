"""Reads the cells of an Excel workbook as text."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from texframe.core.errors import InputError, summarise

MAX_SHEET_CELLS = 10**7
UNCALCULATED = "#FORMULA!"  # stands for a formula whose value the workbook does not hold

Row = tuple[int, list[str]]  # its number as an editor shows it, and its cells


def visible_sheets(path: Path) -> Iterator[tuple[str, list[Row]]]:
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
        width = len(cell.number_format) if set(cell.number_format) == {"0"} else 0  # the format 000 shows 7 as 007
        return str(int(value)).zfill(width)
    return "" if value is None else str(value).strip()
