"""The table, the report and the figures of a command that evaluates."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from texframe.cli.options import CHOICES
from texframe.cli.outputs import OUTPUT_OPTIONS, check_outputs, check_suffix
from texframe.cli.terminal import with_flags
from texframe.runtime.cache import cache_root
from texframe.runtime.files import check_writable, write_csv

if TYPE_CHECKING:
    from texframe.reports.page import Section

CSV_SCORES = (
    *("accuracy", "std", "balanced_accuracy", "p_value"),
    *("n_train", "n_test", "n_features", "n_selected", "seconds", "auc"),
)


def journal_folder() -> Path:
    return cache_root() / "studies"


@dataclass
class StudyOutputs:
    """The CSV file, the report and the figures that a command's options ask for."""

    arguments: Sequence[str]
    output: Path | None
    report: Path | None
    figures: Path | None

    @classmethod
    def checked(cls, context: typer.Context) -> StudyOutputs:
        paths = {
            name: Path(given)
            for name in (*OUTPUT_OPTIONS, "figures", "data", "test")
            if (given := context.params.get(name))
        }
        output, report, figures = map(paths.get, ("output", "report", "figures"))
        for table in (output, paths.get("predictions")):
            check_suffix(table, ".csv")
        check_outputs(*map(paths.get, OUTPUT_OPTIONS), inputs=[paths.get("data"), paths.get("test")])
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
