"""Finds the reader of a file, and turns what it raises into errors for users."""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NoReturn

import numpy as np

from texframe.core.discovery import get_registry
from texframe.core.errors import ImageError, InputError, summarise
from texframe.core.registry import Entry
from texframe.data import unreadable
from texframe.data.reader_contract import HEAD_BYTES, Decoded, ImageFile, Reader
from texframe.data.voxels import Volume
from texframe.runtime.files import FilePath

SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)
NOT_FILES = {stat.S_IFDIR: "a folder", stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket"}


class IsFolder(ImageError):
    """A folder was given for a file. It may yet hold the slices of a scan."""


def image_suffixes() -> tuple[str, ...]:
    return tuple(get_registry().names("reader"))


def listed_suffixes() -> tuple[str, ...]:
    """Formats that cannot be read count too, so that such an image is reported as bad and does not vanish."""
    return (*image_suffixes(), *unreadable.SUFFIXES)


def read_file(path: FilePath, *, as_grey: bool = False, as_mask: bool = False) -> Decoded | Volume:
    try:
        file = ImageFile(os.fspath(path), read_head(path), as_grey, as_mask)
        found = _reader_for(file).read(file)
    except Exception as error:
        raise_for_users(error, path)
    return found if isinstance(found, Decoded | Volume) else Decoded(np.asanyarray(found))


def raise_for_users(error: Exception, path: FilePath) -> NoReturn:
    """Decoders raise all sorts. A fault of the file is an `ImageError`; one of the machine is not, so a job stops."""
    if isinstance(error, InputError | MemoryError):
        raise error
    _stop_if_exhausted(error, path)
    fault = "stored in a way that is not supported" if type(error) is NotImplementedError else "damaged or truncated"
    raise ImageError(getattr(error, "strerror", None) or f"{fault} ({summarise(error)})") from error


def _stop_if_exhausted(error: Exception, path: FilePath) -> None:
    for code in SHORTAGES:
        # A failed import of a decoder gives its cause only as text.
        if getattr(error, "errno", None) == code or os.strerror(code) in str(error):
            advice = "free some memory" if code == errno.ENOMEM else "raise the limit on open files"
            raise InputError(
                f"stopped at {os.fspath(path)}, which is not at fault: {os.strerror(code)}; {advice}, or use fewer jobs"
            ) from error


def read_head(path: FilePath, length: int = HEAD_BYTES) -> bytes:
    # Every system call hands over the GIL, and open() makes three times as many.
    status = os.stat(path)  # noqa: PTH116 (far faster than Path)
    if not stat.S_ISREG(status.st_mode):  # reading a pipe or a device could wait for ever
        kind = IsFolder if stat.S_ISDIR(status.st_mode) else ImageError
        raise kind(f"is {NOT_FILES.get(stat.S_IFMT(status.st_mode), 'a device')}, not an image file")
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        return os.read(descriptor, min(status.st_size, length))
    finally:
        os.close(descriptor)


def _reader_for(file: ImageFile) -> Reader:
    """The reader of the file's suffix, unless its content shows another format."""
    if not file.head:
        raise ImageError("the file is empty")
    registry = get_registry()
    for suffix in _suffixes_of(file.path):
        if registry.has("reader", suffix):
            reader = _created(registry.entry("reader", suffix))
            if reader.recognises(file.head) or not reader.signatures:
                return reader
    # Most raw files are TIFFs, in which a TIFF reader would find only a preview.
    if unreadable.CAMERA_RAW.names(file.path) and file.head.startswith((b"II", b"MM")):
        raise ImageError(unreadable.CAMERA_RAW.refusal)
    # A scan's file may begin with anything, and some begin as a TIFF does.
    for reader in sorted(working_readers(file.path), key=has_headers, reverse=True):
        if reader.recognises(file.head):
            return reader
    raise ImageError(unreadable.why_unreadable(file.path, file.head))


def has_headers(reader: Reader | None) -> bool:
    """A plugin's reader need not inherit the attribute."""
    return getattr(reader, "has_headers", False)


def reader_named(path: str) -> Reader | None:
    """The reader of a file's suffix, if there is one."""
    registry = get_registry()
    suffix = next((each for each in _suffixes_of(path) if registry.has("reader", each)), None)
    return None if suffix is None else _created(registry.entry("reader", suffix))


def working_readers(path: str) -> Iterator[Reader]:
    """All but those of broken plugins, which say nothing about this file."""
    registry = get_registry()
    for suffix in registry.names("reader"):
        try:
            yield _created(registry.entry("reader", suffix))
        except InputError as error:
            _stop_if_exhausted(error, path)


def _suffixes_of(path: str) -> Sequence[str]:
    """The double suffix first, as in ``.nii.gz``."""
    pieces = path.lower().rsplit(".", 2)
    return "." + ".".join(pieces[-2:]), "." + pieces[-1]


@cache
def _created(entry: Entry) -> Reader:
    return entry.create({})
