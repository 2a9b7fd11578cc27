"""Results go to standard output, and everything else to standard error. Users' text is never read as markup."""

import errno
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TextIO

from texframe.reports.text import TextTable, printable
from texframe.runtime.progress import Advance, listening
from texframe.runtime.threads import using_threads

PIPED_WIDTH = 200
OPTION = re.compile(r"`([a-z_]+)(?:=([^`]+))?`")


def note(message: str, kind: str = "Note") -> None:
    _write(f"{kind}: {printable(with_flags(message))}\n", sys.stderr)


def _write(text: str, stream: TextIO) -> None:
    """If the reader has gone, as ``head`` does, the command still goes on to write its files."""
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is how Windows says it
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def with_flags(message: str) -> str:
    """Spell the options that a library message names, such as `train_per_class=5`, as they are typed here."""
    return OPTION.sub(lambda found: f"--{found[1].replace('_', '-')} {found[2] or ''}".strip(), message)


def tell(notes: Iterable[str]) -> None:
    for message in dict.fromkeys(notes):
        note(message)


def print_json(value: Any) -> None:
    _write(json.dumps(value, default=str) + "\n", sys.stdout)


def show(*tables: TextTable) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    console = Console(highlight=False, width=None if sys.stdout.isatty() else PIPED_WIDTH)
    console.begin_capture()
    for position, (title, header, rows, numeric_from, caption) in enumerate(table for table in tables if table.rows):
        columns = [
            Column(
                Text(printable(name)),
                justify="right" if at >= numeric_from else "left",
                overflow="fold",
                style="" if header or at else "bold",
            )
            for at, name in enumerate(header or [""] * len(rows[0]))
        ]
        grid = Table(
            *columns,
            box=box.SIMPLE_HEAD if header else None,
            show_header=bool(header),
            show_edge=False,
            pad_edge=False,
            collapse_padding=bool(header),
        )
        for row in rows:
            grid.add_row(*(Text(printable(cell)) for cell in row))
        for piece in (" " * bool(position), Text(printable(title), "bold"), grid, Text(printable(caption), "dim")):
            if piece is grid or piece:
                console.print(piece)
    _write(console.end_capture(), sys.stdout)


@contextmanager
def _progress_bar(title: str, steps: int) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as progress:
        task = progress.add_task(title, total=steps if steps > 1 else None)
        yield lambda done: progress.advance(task, done)


@contextmanager
def working(jobs: int | None, scheduler: str | None = None) -> Iterator[None]:
    """Progress bars on a terminal, and the threads or the cluster that the options ask for."""
    with ExitStack() as stack:
        stack.enter_context(using_threads(jobs))
        stack.enter_context(listening(_progress_bar if sys.stderr.isatty() else None))
        if scheduler:
            from texframe.runtime.cluster import connected

            stack.enter_context(connected(scheduler))
        yield
