"""What a reader of an image format provides, and how a file finds its reader."""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple, NoReturn

import numpy as np

from texframe.core.contracts import Component
from texframe.core.discovery import get_registry
from texframe.core.errors import ImageError, InputError, summarise
from texframe.core.registry import Entry
from texframe.data import unreadable
from texframe.data.voxels import IsVolume, Volume
from texframe.runtime.files import FilePath

UNREADABLE_SUFFIXES = unreadable.SUFFIXES
HEAD_BYTES = 2**20
SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)
NOT_FILES = {stat.S_IFDIR: "a folder", stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket"}
# For each EXIF orientation: whether to swap the axes, then the steps along the rows and the columns.
UPRIGHT = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}


class IsFolder(ImageError):
    """A folder was given for a file. It may yet hold the slices of a scan."""


class ImageFile(NamedTuple):
    """The file that a `Reader` is asked to decode.

    Attributes
    ----------
    path : str
    head : bytes
        Its first megabyte, which is all of a small file.
    as_grey : bool
        Only luma will be used, so the reader may return that in place of colour.
    as_mask : bool
        The file is a mask, so the reader should return a palette's indices in place of its colours.
    """

    path: str
    head: bytes
    as_grey: bool = False
    as_mask: bool = False

    @property
    def is_all_in_head(self) -> bool:
        return len(self.head) < HEAD_BYTES

    def open(self) -> IO[bytes]:
        return Path(self.path).open("rb")

    def content(self) -> bytes:
        """All of the file."""
        return self.head if self.is_all_in_head else Path(self.path).read_bytes()


class Decoded(NamedTuple):
    """What a `Reader` found in a file.

    Attributes
    ----------
    pixels : ndarray of shape (height, width) or (height, width, bands)
    valid : ndarray of bool, optional
        False where a pixel is transparent or holds no data.
    is_array : bool
        Nothing says what the bands mean, so in grey the last of two or four is taken as alpha.
    has_alpha : bool
        ``valid`` comes from an alpha band, which may be all there is to a mask.
    is_lossy : bool
        Compression may have left ripples, which a mask must ignore.
    orientation : int
        The EXIF orientation that `upright` has applied.
    """

    pixels: np.ndarray
    valid: np.ndarray | None = None
    is_array: bool = False
    has_alpha: bool = False
    is_lossy: bool = False
    orientation: int = 1

    @classmethod
    def with_alpha(cls, pixels: np.ndarray) -> "Decoded":
        """From pixels whose last band, if there are two or four, is alpha."""
        return cls(pixels[..., :-1], pixels[..., -1] != 0, has_alpha=True) if pixels.shape[2] in (2, 4) else cls(pixels)

    def upright(self, orientation: int | None) -> "Decoded":
        """Turned as an EXIF orientation says."""
        if orientation not in UPRIGHT:
            return self
        swap, down, across = UPRIGHT[orientation]

        def turn(array: np.ndarray) -> np.ndarray:
            return (array.swapaxes(0, 1) if swap else array)[::down, ::across]

        valid = None if self.valid is None else turn(self.valid)
        return self._replace(pixels=turn(self.pixels), valid=valid, orientation=int(orientation))


class ScanHeader(NamedTuple):
    """What a scan's file says about where it belongs. Neither id is ever shown or stored.

    Attributes
    ----------
    patient : str
        Scans of one patient share a group.
    series : str
        A folder whose files are all slices of one series is one volume. Empty for a file that stands alone.
    is_by_product : bool
        It is a localiser, a screenshot or the like, which is left out if it lies among the slices of a series.
    """

    patient: str = ""
    series: str = ""
    is_by_product: bool = False


class Reader(Component):
    """Decodes one file format. Define ``read``.

    Attributes
    ----------
    signatures : tuple of bytes
        How files of the format begin. With them, a file is read whatever its suffix says.
    has_headers : bool
        True if it defines `header` and `read_series`. Its files are then found without a suffix too.
    """

    signatures: tuple[bytes, ...] = ()
    has_headers = False

    def recognises(self, head: bytes) -> bool:
        """Whether a file that begins with these bytes is of this format."""
        return head.startswith(self.signatures)

    def read(self, file: ImageFile) -> np.ndarray | Decoded | Volume:
        """Decode a file at its full depth, upright and with its bands last. Raise `ImageError` to refuse it."""
        raise NotImplementedError

    def header(self, path: str) -> ScanHeader | None:
        """With ``has_headers``: read no more than the file's ids. None if it holds no image."""
        raise NotImplementedError

    def read_series(self, paths: Sequence[str]) -> Decoded | Volume:
        """With ``has_headers``: one volume from all its files in a folder."""
        raise NotImplementedError


def image_suffixes() -> tuple[str, ...]:
    return tuple(get_registry().names("reader"))


def decode(path: FilePath, *, as_grey: bool = False, as_mask: bool = False) -> Decoded:
    """Read one file that must hold a 2-D image."""
    found = read_file(path, as_grey=as_grey, as_mask=as_mask)
    if isinstance(found, Volume):
        raise IsVolume(found)
    return found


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
    for reader in sorted(working_readers(file.path), key=lambda each: not getattr(each, "has_headers", False)):
        if reader.recognises(file.head):
            return reader
    raise ImageError(unreadable.why_unreadable(file.path, file.head))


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
