"""Finds the files that are slices of one scan, by their headers. A folder of them counts as one file."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from texframe.core.errors import ImageError, InputError
from texframe.data.reading import (
    UNREADABLE_SUFFIXES,
    Decoded,
    Reader,
    ScanHeader,
    image_suffixes,
    raise_for_users,
    read_head,
    reader_named,
    working_readers,
)
from texframe.data.voxels import Volume

NUMBERED_NAME = re.compile(r"[^.]*\d[^.]*|.*\.\d+")  # as scanners name files: IM0001, or 1.2.840.113619
SIGNATURE_BYTES = 1024
PROBES = 8


def may_be_scan(path: str) -> bool:
    """By its name alone, and quickly, since it is asked of every image: all but the suffixes of plain formats pass."""
    return not _is_plain_suffix(path[path.rfind(".") :].lower() if "." in path else "")


def names_a_scan(name: str) -> bool:
    """Whether a file's suffix is that of a format with headers."""
    with suppress(InputError):  # a broken plugin is reported when its files are read
        return getattr(reader_named(name), "has_headers", False)
    return False


@lru_cache(256)
def _is_plain_suffix(suffix: str) -> bool:
    is_known = any(known.endswith(suffix) for known in (*image_suffixes(), *UNREADABLE_SUFFIXES))
    return bool(suffix) and is_known and not names_a_scan(suffix)


def scan_reader(path: str) -> Reader | None:
    """The reader of a scan's file, whatever it is called; None for any other file."""
    try:
        head = read_head(path, SIGNATURE_BYTES)
    except (OSError, ImageError):
        return None
    readers = filter(None, [reader_named(path)]) if names_a_scan(path) else working_readers(path)
    return next((each for each in readers if getattr(each, "has_headers", False) and each.recognises(head)), None)


def header_of(path: str) -> ScanHeader | None:
    """None unless it is a scan's file that can be read. What is wrong with a damaged one shows when it is decoded."""
    with suppress(ImageError):
        try:
            return reader.header(path) if (reader := scan_reader(path)) else None
        except Exception as error:
            raise_for_users(error, path)
    return None


def are_one_series(paths: Sequence[str]) -> bool:
    """By a few of the files, since a series has hundreds. Its reader checks the rest."""
    probes = np.unique(np.linspace(0, len(paths) - 1, PROBES).round().astype(int)) if len(paths) > 1 else ()
    headers = [header for at in probes if (header := header_of(paths[at]))]
    return len(headers) > 1 and len(set(headers)) == 1 and bool(headers[0].series)


def scan_files(folder: str | os.PathLike[str]) -> list[str]:
    """The files in a folder that are named as scans, or that are numbered and prove to be scans."""
    paths = [path for path in sorted(Path(folder).iterdir()) if not path.name.startswith(".")]
    return [str(path) for path in paths if names_a_scan(path.name) or is_numbered_scan(str(path))]


def is_numbered_scan(path: str) -> bool:
    return bool(NUMBERED_NAME.fullmatch(path.rpartition(os.sep)[2]) and scan_reader(path))


def is_series(path: str | os.PathLike[str]) -> bool:
    return os.path.isdir(path) and are_one_series(scan_files(path))  # noqa: PTH112 (no errors)


def read_series(folder: str | os.PathLike[str]) -> Decoded | Volume | None:
    """The scan in a folder; None if it holds no scan's files."""
    try:
        paths = scan_files(folder)
        reader = next(filter(None, map(scan_reader, paths)), None)
        return reader.read_series(paths) if reader else None
    except Exception as error:
        raise_for_users(error, folder)
