"""The files that commands write: checked before the work, written after it."""

from __future__ import annotations

import os
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from texframe.cli.options import CHOICES
from texframe.cli.terminal import with_flags
from texframe.core.errors import InputError
from texframe.runtime.cache import cache_root
from texframe.runtime.files import FOLDER_LIST, check_writable, write_csv

if TYPE_CHECKING:
    from texframe.reports.page import Section

OUTPUT_OPTIONS = ("output", "report", "save", "predictions")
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
    "auc",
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


def protect_inputs(context: typer.Context, inputs: Callable[[], Iterable[str]]) -> None:
    """Refuse an output that is one of a dataset's files under any name. They are listed only if an output exists."""
    outputs = [Path(given) for name in OUTPUT_OPTIONS if (given := context.params.get(name))]
    for name, pattern in (("figures", "*.png"), ("maps", "**/*.png")):
        outputs += Path(folder).glob(pattern) if (folder := context.params.get(name)) else ()
    existing = {_identity(path): path for path in outputs if path.is_file()}
    for file in inputs() if existing else ():
        if output := existing.get(_identity(file)):
            raise InputError(
                f"{output} is a file of the dataset, which this command would overwrite; choose another place"
            )


def _identity(path: Path | str) -> object:
    """The same through links and in any letter case."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(os.path.realpath(path))


def stems_in(folders: Sequence[Path | None], paths: Sequence[Path], places: Sequence[Path]) -> list[str]:
    """What each image's outputs are called in these folders: its own name, in the subfolders that tell images apart.

    Namesakes keep their suffix and, if that is not enough, get a number. ``places`` are the command's inputs.
    """
    for out, place in product(filter(None, folders), filter(Path.is_dir, places)):
        if out.resolve().is_relative_to(place.resolve()):
            raise InputError(f"{out} lies within {place}, where maps would be taken for images; choose another folder")
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (links keep their names)
    root = os.path.commonpath({path.parent for path in whole})
    names = [path.relative_to(root) for path in whole]
    uses, stems = Counter(str(name.with_suffix("")).casefold() for name in names), dict[str, str]()
    for name in names:
        stem = str(name if uses[str(name.with_suffix("")).casefold()] > 1 else name.with_suffix(""))
        free = next(each for each in chain([stem], (f"{stem}-{n}" for n in count(2))) if each.casefold() not in stems)
        stems[free.casefold()] = free
    return list(stems.values())


def check_suffix(path: Path | None, *suffixes: str) -> None:
    if path and path.suffix.lower() not in suffixes:
        raise InputError(f"the name of {path} must end in {' or '.join(suffixes)}")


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
