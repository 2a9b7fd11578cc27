"""What a reader of an image format is given, and what it returns."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from texframe.core.contracts import Component
from texframe.data.voxels import Volume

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
