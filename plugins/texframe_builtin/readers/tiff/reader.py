"""Reads a TIFF's picture, and what says which of its pixels count."""

from contextlib import ExitStack
from functools import reduce
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile

from texframe import Decoded, ImageFile, Reader
from texframe_builtin.readers.exif import ORIENTATION_TAG
from texframe_builtin.readers.log import silenced
from texframe_builtin.readers.tiff.colours import JPEG_COMPRESSIONS, split_alpha, to_colours
from texframe_builtin.readers.tiff.layout import find_picture, read_channels, read_page
from texframe_builtin.readers.tiff.nodata import has_data, nodata_value


class Tiff(Reader):
    """TIFF and BigTIFF, with the conventions of GDAL, ImageJ, OME and slide scanners."""

    signatures = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

    def read(self, file: ImageFile) -> Decoded:
        with ExitStack() as open_files:
            with silenced("tifffile"):  # it complains even of some valid nodata values
                tiff = open_files.enter_context(TiffFile(file.path))
                page, channels, mask_page = find_picture(tiff)
            if (nodata := nodata_value(page)) is not None:
                page.nodata = nodata  # tifffile fills the tiles that a sparse file leaves out with it
            pixels = read_page(page) if channels is None else read_channels(channels)
            pixels, visible = split_alpha(pixels, page, is_mask=file.as_mask)
            conditions: list[Any] = [
                visible,
                None if nodata is None else has_data(pixels, nodata),
                None if mask_page is None else read_page(mask_page).all(axis=2),
            ]
            # A microscope's palette only tints its measurements for display.
            is_tinted = page.photometric == PHOTOMETRIC.PALETTE and (tiff.is_imagej or tiff.is_ome)
            is_indexed = page.photometric in (PHOTOMETRIC.PALETTE, PHOTOMETRIC.MINISWHITE)
            if not (is_tinted or (file.as_mask and is_indexed)):
                pixels = to_colours(pixels, page)
            orientation = page.tags.valueof(ORIENTATION_TAG)
        known = [condition for condition in conditions if condition is not None]
        valid = reduce(np.logical_and, known) if known else None
        is_lossy = page.compression in JPEG_COMPRESSIONS
        return Decoded(pixels, valid, has_alpha=visible is not None, is_lossy=is_lossy).upright(orientation)
