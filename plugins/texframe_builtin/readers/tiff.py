"""TIFF files, through tifffile."""

from typing import Any

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

from texframe import Decoded, ImageError, ImageFile, Reader
from texframe.limits import check_pixels
from texframe_builtin.readers.pages import check_single

ORIENTATION = 274


class Tiff(Reader):
    """TIFF and BigTIFF."""

    signatures = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

    def read(self, file: ImageFile) -> Decoded:
        return _tiff(file.path)


def _tiff(path: str) -> Decoded:
    with TiffFile(path) as tiff:
        pages: list[Any] = [page.aspage() for page in tiff.pages]
        page, *others = [page for page in pages if not page.is_reduced] or pages
        # ImageJ stores a large stack behind a single page.
        check_single(max(1 + len(others), page.imagedepth, (tiff.imagej_metadata or {}).get("images", 1)))
        check_pixels(page.imagelength, page.imagewidth, page.samplesperpixel)
        if max(np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
            raise ImageError("truncated: the file ends before its pixels do")
        pixels = page.asarray(maxworkers=1)
        colours, orientation = page.colormap, page.tags.valueof(ORIENTATION)
    pixels = np.moveaxis(pixels, 0, -1) if page.axes.startswith("S") else np.atleast_3d(pixels)
    has_alpha = bool(page.extrasamples) and page.extrasamples[-1] != EXTRASAMPLE.UNSPECIFIED
    pixels, opaque, _ = Decoded.with_alpha(pixels) if has_alpha else Decoded(pixels)
    white = 2**page.bitspersample - 1
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        pixels = white - pixels if pixels.dtype.kind == "u" else -pixels if pixels.dtype.kind == "f" else ~pixels
    elif page.photometric == PHOTOMETRIC.PALETTE:
        # Writers widen 8-bit palettes by 256 or by 257.
        is_narrow = colours.max() > 255 and ((colours % 256 == 0) | (colours % 257 == 0)).all()
        pixels = ((colours >> 8).astype(np.uint8) if is_narrow else colours).T[pixels[..., 0].astype(np.uint16)]
    elif page.photometric == PHOTOMETRIC.SEPARATED and pixels.dtype.kind == "u":
        light = white - pixels.astype(np.min_scalar_type(white * white))
        pixels = ((light[..., :3] * light[..., 3:4] + white // 2) // white).astype(pixels.dtype)
    elif page.photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) and page.compression != COMPRESSION.JPEG:
        raise ImageError(f"TIFF colour space {PHOTOMETRIC(page.photometric).name} is not supported; save it as RGB")
    return Decoded(pixels, opaque).upright(orientation)
