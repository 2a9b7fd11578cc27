"""Finds the files that are slices of one scan, by their headers. A folder of them counts as one file."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from texframe.core.errors import ImageError, InputError
from texframe.data.reader_contract import Decoded, Reader, ScanHeader
from texframe.data.reading import (
    has_headers,
    listed_suffixes,
    raise_for_users,
    read_head,
    reader_named,
    working_readers,
)
from texframe.data.voxels import Volume

# Such as IM0001, 1.2.840.113619 or I.001.img.
# A DICOMDIR is only an index; the two texts would cost loading every reader.
SCANNERS_NAME = re.compile(r"(?!DICOMDIR|README|LICEN[CS]E)[^.]+|.*\.(\d+|img)", re.IGNORECASE)
SIGNATURE_BYTES = 1024
PROBES = 8


def may_be_scan(path: str) -> bool:
    """By its name alone, and quickly, since it is asked of every image: all but the suffixes of plain formats pass."""
    return not _is_plain_suffix(path[path.rfind(".") :].lower() if "." in path else "")


def names_a_scan(name: str) -> bool:
    """Whether a file's suffix is that of a format with headers."""
    with suppress(InputError):  # a broken plugin is reported when its files are read
        return has_headers(reader_named(name))
    return False


@lru_cache(256)
def _is_plain_suffix(suffix: str) -> bool:
    is_known = any(known.endswith(suffix) for known in listed_suffixes())
    return bool(suffix) and is_known and not names_a_scan(suffix)


def scan_reader(path: str) -> Reader | None:
    """The reader of a scan's file, whatever it is called; None for any other file."""
    try:
        head = read_head(path, SIGNATURE_BYTES)
    except (OSError, ImageError):
        return None
    readers = filter(None, [reader_named(path)]) if names_a_scan(path) else working_readers(path)
    return next((each for each in readers if has_headers(each) and each.recognises(head)), None)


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
    if len(paths) < 2:
        return False
    headers = [header for at in spread_positions(len(paths)) if (header := header_of(paths[at]))]
    slices = [header for header in headers if not header.is_by_product]
    is_one_patient = len({header.patient for header in headers}) == 1
    return len(slices) > 1 and is_one_patient and len(set(slices)) == 1 and bool(slices[0].series)


def spread_positions(count: int) -> list[int]:
    """Those of the few files that are opened to judge many, from the first to the last."""
    return np.unique(np.linspace(0, count - 1, PROBES).round().astype(int)).tolist()


def scan_files(folder: str | os.PathLike[str]) -> list[str]:
    """The files in a folder that are named as scans, or that have no telling suffix and prove to be scans."""
    paths = [path for path in sorted(Path(folder).iterdir()) if not path.name.startswith(".")]
    return [str(path) for path in paths if names_a_scan(path.name) or is_scan_by_content(str(path))]


def is_scan_by_content(path: str) -> bool:
    """For a file whose name gives no format. It is opened only if scanners name their files so."""
    return bool(SCANNERS_NAME.fullmatch(path.rpartition(os.sep)[2]) and scan_reader(path))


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
