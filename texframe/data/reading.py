"""What a reader of an image format provides, and how a file finds its reader."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from texframe.core.contracts import Component
from texframe.core.discovery import get_registry
from texframe.core.errors import ImageError, InputError, summarise
from texframe.core.registry import Entry
from texframe.runtime.files import FilePath

HEAD_BYTES = 2**20
# For each EXIF orientation: whether to swap the axes, then the steps along the rows and the columns.
UPRIGHT = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}


class ImageFile(NamedTuple):
    """The file that a `Reader` is asked to decode.

    Attributes
    ----------
    path : str
    head : bytes
        Its first megabyte, which is all of a small file.
    as_grey : bool
        Only luma will be used, so the reader may return that in place of colour.
    """

    path: str
    head: bytes
    as_grey: bool = False

    @property
    def is_all_in_head(self) -> bool:
        return len(self.head) < HEAD_BYTES

    def open(self) -> IO[bytes]:
        return Path(self.path).open("rb")


class Decoded(NamedTuple):
    """What a `Reader` found in a file.

    Attributes
    ----------
    pixels : ndarray of shape (height, width) or (height, width, bands)
    valid : ndarray of bool, optional
        False where a pixel is transparent or holds no data.
    is_array : bool
        Nothing says what the bands mean, so in grey the last of two or four is taken as alpha.
    """

    pixels: np.ndarray
    valid: np.ndarray | None = None
    is_array: bool = False

    @classmethod
    def with_alpha(cls, pixels: np.ndarray) -> "Decoded":
        """From pixels whose last band, if there are two or four, is alpha."""
        return cls(pixels) if pixels.shape[2] in (1, 3) else cls(pixels[..., :-1], pixels[..., -1] != 0)

    def upright(self, orientation: int | None) -> "Decoded":
        """Turned as an EXIF orientation says."""
        if orientation not in UPRIGHT:
            return self
        swap, down, across = UPRIGHT[orientation]

        def turn(array: np.ndarray) -> np.ndarray:
            return (array.swapaxes(0, 1) if swap else array)[::down, ::across]

        return self._replace(pixels=turn(self.pixels), valid=None if self.valid is None else turn(self.valid))


class Reader(Component):
    """Decodes one file format. Define ``read``.

    Attributes
    ----------
    signatures : tuple of bytes
        How files of the format begin. With them, a file is read whatever its suffix says.
    """

    signatures: tuple[bytes, ...] = ()

    def recognises(self, head: bytes) -> bool:
        """Whether a file that begins with these bytes is of this format."""
        return head.startswith(self.signatures)

    def read(self, file: ImageFile) -> np.ndarray | Decoded:
        """Decode a file at its full depth, upright and with its bands last. Raise `ImageError` to refuse it."""
        raise NotImplementedError


def image_suffixes() -> tuple[str, ...]:
    return tuple(get_registry().names("reader"))


def decode(path: FilePath, *, as_grey: bool = False) -> Decoded:
    """Read one image file. Any fault of the file is an `ImageError`."""
    try:
        file = ImageFile(os.fspath(path), _head(path), as_grey)
        found = _reader_for(file).read(file)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # decoders raise all sorts for damaged files
        raise ImageError(getattr(error, "strerror", None) or f"damaged or truncated ({summarise(error)})") from error
    return found if isinstance(found, Decoded) else Decoded(np.asanyarray(found))


def _head(path: FilePath) -> bytes:
    # Every system call hands over the GIL, and open() makes three times as many.
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        return os.read(descriptor, HEAD_BYTES)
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
    for suffix in registry.names("reader"):
        try:
            reader = _created(registry.entry("reader", suffix))
        except InputError:  # another format's broken plugin says nothing about this file
            continue
        if reader.recognises(file.head):
            return reader
    raise ImageError("not an image in a format that texframe reads")


def _suffixes_of(path: str) -> Sequence[str]:
    """The double suffix first, as in ``.nii.gz``."""
    pieces = path.lower().rsplit(".", 2)
    return "." + ".".join(pieces[-2:]), "." + pieces[-1]


@cache
def _created(entry: Entry) -> Reader:
    return entry.create({})
