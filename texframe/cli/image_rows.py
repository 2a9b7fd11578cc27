"""Writes a row for each image as it comes: to a CSV file, as JSON, or as lines of text."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from texframe.cli.outputs import check_outputs, check_suffix
from texframe.core.errors import InputError
from texframe.runtime.files import write_csv

Row = dict[str, Any]


class ImageRows:
    """Where the rows go, checked before the work. ``errors`` gathers those of the images that could not be used."""

    def __init__(self, output: Path | None, *, as_json: bool, inputs: Sequence[Path | None]) -> None:
        check_suffix(output, ".csv")
        check_outputs(output, inputs=inputs)
        if output and as_json:
            raise InputError("give --json or --output, not both")
        self.output, self.as_json = output, as_json
        self.count, self.errors = 0, list[str]()

    def write(
        self, rows: Iterable[Row], columns: Sequence[str], as_lines: Callable[[Iterable[Row]], Iterable[str]]
    ) -> None:
        """Text goes line by line, since a table would have to wait for the last image."""
        rows = self._counted(rows)
        if self.output:
            write_csv(self.output, columns, map(csv_cells, rows))
            return
        if self.as_json:
            print("[", end="")
            for position, row in enumerate(rows):
                print(",\n" if position else "", json.dumps(row), sep="", end="")
            print("]")
        else:
            for line in as_lines(rows):
                print(line)
        sys.stdout.flush()  # here, where a closed pipe ends the command quietly

    def raise_errors(self, verb: str) -> None:
        if self.errors:
            raise InputError(
                f"{len(self.errors):,} of {self.count:,} images could not be {verb}, such as {self.errors[0]}"
            )

    def _counted(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            self.count += 1
            if row["error"]:
                self.errors.append(f"{row['path']}: {row['error']}")
            yield row


def csv_cells(row: Row) -> list[Any]:
    """A list, such as a defect's boxes, stays JSON, in one cell."""
    return [json.dumps(cell) if isinstance(cell, list) else cell for cell in row.values()]
