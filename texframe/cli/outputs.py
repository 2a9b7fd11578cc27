"""The files that commands write: checked before the work, written after it."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from texframe.cli.options import CHOICES
from texframe.cli.terminal import with_flags
from texframe.core.errors import InputError
from texframe.runtime.files import FOLDER_LIST, check_writable, write_csv

if TYPE_CHECKING:
    from texframe.reports.page import Section

CSV_SCORES = (
    "accuracy",
    "std",
    "balanced_accuracy",
    "p_value",
    "n_train",
    "n_test",
    "n_features",
    "n_selected",
    "seconds",
)


def check_outputs(*outputs: Path | None, inputs: Sequence[Path | str | None] = ()) -> None:
    """Each output must be writable, and must be neither an input nor another output."""
    taken = {Path(path).resolve() for path in inputs if path}
    taken |= {folder / FOLDER_LIST for folder in taken}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path} would overwrite another file of this command; choose another name")
        taken.add(path.resolve())
        check_writable(path)


def check_suffix(path: Path | None, *suffixes: str) -> None:
    if path and path.suffix.lower() not in suffixes:
        raise InputError(f"the name of {path} must end in {' or '.join(suffixes)}")


def journal_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("TEXFRAME_CACHE") or user_cache_path("texframe")) / "studies"


@dataclass
class StudyOutputs:
    """The CSV file, the report and the figures that a command's options ask for."""

    arguments: Sequence[str]
    output: Path | None
    report: Path | None
    figures: Path | None

    @classmethod
    def checked(cls, context: typer.Context) -> StudyOutputs:
        names = ("output", "report", "figures", "save", "data", "test")
        output, report, figures, save, *inputs = (
            Path(given) if (given := context.params.get(name)) else None for name in names
        )
        check_suffix(output, ".csv")
        check_outputs(output, report, save, inputs=inputs)
        if figures:
            figures.mkdir(parents=True, exist_ok=True)
            check_writable(figures / "confusion.pdf")
        return cls(context.obj, output, report, figures)

    def write_rows(self, rows: Sequence[dict[str, Any]], *first: str) -> None:
        if self.output:
            columns = [*first, *CHOICES, "train_per_class", "seed", *CSV_SCORES]
            write_csv(self.output, columns, ([row[column] for column in columns] for row in rows))

    @property
    def wants_page(self) -> bool:
        """The modules that draw are too slow to import unasked."""
        return bool(self.report or self.figures)

    def write_page(self, title: str, notes: list[str], sections: Callable[[], list[Section]]) -> None:
        from texframe.reports.page import Page
        from texframe.reports.style import styled

        command, notes = shlex.join(["texframe", *self.arguments]), [*map(with_flags, dict.fromkeys(notes))]
        with styled():
            page = Page(title, command, notes, sections())
            if self.report:
                page.write(self.report)
            if self.figures:
                page.write_figures(self.figures)
