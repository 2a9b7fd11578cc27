"""Reads a TIFF's picture, and what says which of its pixels count."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile

from texframe import Decoded, ImageError, ImageFile, Reader, Volume
from texframe_builtin.readers.exif import ORIENTATION_TAG
from texframe_builtin.readers.log import silenced
from texframe_builtin.readers.refusals import LOSSY_MASK
from texframe_builtin.readers.tiff.colours import JPEG_COMPRESSIONS, split_alpha, to_colours
from texframe_builtin.readers.tiff.layout import all_pages, find_picture, read_channels, read_page
from texframe_builtin.readers.tiff.nodata import has_data, nodata_value
from texframe_builtin.readers.tiff.stacks import Stack, find_stack, spacing_of
from texframe_builtin.readers.volumes.scans import volume_of


class Tiff(Reader):
    """TIFF and BigTIFF, with the conventions of GDAL, ImageJ, OME and slide scanners. A stack is a volume."""

    signatures = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

    def read(self, file: ImageFile) -> Decoded | Volume:
        with _opened(file) as (tiff, found):
            if isinstance(found, Stack):
                if file.as_mask and found.page.compression in JPEG_COMPRESSIONS:
                    raise ImageError(LOSSY_MASK)
                shape = found.depth, *_slice(next(found.slices()), tiff, found.page, file).shape
                return volume_of(_Slices(file, shape), spacing_of(tiff))
            page, channels, mask_page = found
            if (nodata := nodata_value(page)) is not None:
                page.nodata = nodata  # tifffile fills the tiles that a sparse file leaves out with it
            pixels = read_page(page) if channels is None else read_channels(channels)
            inside: Any = None if mask_page is None else read_page(mask_page).all(axis=2)
            return _decoded(pixels, tiff, page, file, inside)


@dataclass(frozen=True)
class _Slices:
    file: ImageFile
    shape: tuple[int, ...]

    def __iter__(self) -> Iterator[np.ndarray]:
        with _opened(self.file) as (tiff, stack):
            yield from (_slice(pixels, tiff, stack.page, self.file) for pixels in stack.slices())


@contextmanager
def _opened(file: ImageFile) -> Iterator[tuple[TiffFile, Any]]:
    """The open file, and its stack or its picture."""
    with ExitStack() as open_files:
        with silenced("tifffile"):  # it complains even of some valid nodata values
            tiff = open_files.enter_context(TiffFile(file.path))
            pages = all_pages(tiff)
            found = find_stack(tiff, pages) or find_picture(tiff, pages)
        yield tiff, found


def _slice(stored: np.ndarray, tiff: TiffFile, page: Any, file: ImageFile) -> np.ndarray:
    pixels, valid, *_ = _decoded(stored, tiff, page, file)
    return pixels if valid is None else np.ma.array(pixels, mask=np.broadcast_to(~valid[..., None], pixels.shape))


def _decoded(
    stored: np.ndarray, tiff: TiffFile, page: Any, file: ImageFile, inside: np.ndarray | None = None
) -> Decoded:
    pixels, visible = split_alpha(stored, page, is_mask=file.as_mask)
    nodata = nodata_value(page)
    conditions: list[Any] = [visible, None if nodata is None else has_data(pixels, nodata), inside]
    # A microscope's palette only tints its measurements for display.
    is_tinted = page.photometric == PHOTOMETRIC.PALETTE and (tiff.is_imagej or tiff.is_ome)
    is_indexed = page.photometric in (PHOTOMETRIC.PALETTE, PHOTOMETRIC.MINISWHITE)
    if not (is_tinted or (file.as_mask and is_indexed)):
        pixels = to_colours(pixels, page)
    known = [condition for condition in conditions if condition is not None]
    valid = reduce(np.logical_and, known) if known else None
    is_lossy = page.compression in JPEG_COMPRESSIONS
    decoded = Decoded(pixels, valid, has_alpha=visible is not None, is_lossy=is_lossy)
    return decoded.upright(page.tags.valueof(ORIENTATION_TAG))
