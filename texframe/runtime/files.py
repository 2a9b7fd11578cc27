"""Writes files whole or not at all."""

import csv
import io
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from texframe.core.errors import InputError

FilePath = str | os.PathLike[str]
FOLDER_LIST = "labels.csv"  # stands for the folder that holds it

_unfinished: set[Path] = set()


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise InputError(f"cannot write {target}: it is {'a folder' if target.is_dir() else 'not a writable file'}")
    draft = target.resolve().with_name(f".texframe-{secrets.token_hex(6)}.part")
    _unfinished.add(draft)
    try:
        yield draft
    except OSError as error:
        hint = "; is it open in another program?" if isinstance(error, PermissionError) and target.is_file() else ""
        raise InputError(f"cannot write {target}: {error.strerror or error}{hint}") from error
    finally:
        _remove(draft)


@contextmanager
def whole_file(path: FilePath) -> Iterator[IO[bytes]]:
    """A file that takes the path's place only once the block has finished."""
    target = Path(path)
    with _draft(target) as draft:
        with draft.open("wb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
        draft.replace(target.resolve())


@contextmanager
def whole_folder(target: Path) -> Iterator[Path]:
    """A new folder that gets its name only once the block has finished."""
    with _draft(target) as draft:
        draft.mkdir()
        yield draft
        draft.rename(target)


def check_writable(path: FilePath) -> None:
    with _draft(Path(path)) as draft:
        draft.touch()
        with suppress(FileNotFoundError):  # Windows refuses this while a program such as Excel has the file open
            Path(path).open("r+b").close()


def remove_unfinished() -> None:
    """For a process that is about to exit without unwinding its threads."""
    for draft in list(_unfinished):
        _remove(draft)


def _remove(draft: Path) -> None:
    with suppress(OSError):  # it may never have been made
        shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
    _unfinished.discard(draft)


def write_csv(path: FilePath, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write UTF-8 with the mark that Excel needs to recognise it."""
    with whole_file(path) as file, io.TextIOWrapper(file, "utf-8-sig", "backslashreplace", newline="") as text:
        writer = csv.writer(text)
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip()[:1] in ("=", "+", "-", "@") else cell
