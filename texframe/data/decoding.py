"""Decodes image files at their full depth, upright."""

import os
import re
import struct
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import IO, Any, NamedTuple

import imagecodecs
import numpy as np
from PIL import Image, UnidentifiedImageError

from texframe.core.errors import ImageError, summarise
from texframe.limits import check_pixels
from texframe.runtime.files import FilePath

PILLOW_FORMATS = {
    "PNG": (".png",),
    "BMP": (".bmp", ".dib"),
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "GIF": (".gif",),
    "PPM": (".pgm", ".ppm", ".pbm", ".pnm", ".pfm"),
    "WEBP": (".webp",),
    "SUN": (".ras", ".sun"),
}
SUFFIXES = frozenset({".tif", ".tiff", ".npy"}.union(*PILLOW_FORMATS.values()))
TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
ORIENTATION = 274
# For each EXIF orientation: whether to swap the axes, then the steps along the rows and the columns.
UPRIGHT = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}
STRIP_PIXELS = 2**22
SMALL_FILE_BYTES = 2**20
GREY_PALETTE = bytes(level * (channel < 3) for level in range(256) for channel in range(4))
PLAIN_CHUNKS = {b"IHDR", b"IDAT", b"IEND", b"pHYs", b"tIME", b"gAMA", b"sRGB", b"cHRM", b"bKGD", b"tEXt"}


class Decoded(NamedTuple):
    """Pixels of shape (height, width) or (height, width, bands), and where they are not fully transparent."""

    pixels: np.ndarray
    opaque: np.ndarray | None = None
    is_array: bool = False  # nothing says what its bands mean


class _OwnSizeLimit:
    """Suspends Pillow's process-wide size limit, which is far below ours, while any of our threads reads."""

    def __init__(self) -> None:
        self.lock, self.readers = Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.readers:
                self.limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
            self.readers += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.readers -= 1
            if not self.readers:
                Image.MAX_IMAGE_PIXELS = self.limit


_own_size_limit = _OwnSizeLimit()


def decode(path: FilePath, *, grey: bool = False) -> Decoded:
    """Read one image, whatever its suffix says. ``grey`` allows 8-bit colour to come back as its luma."""
    try:
        # Every system call hands over the GIL, and open() makes three times as many.
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            head = os.read(descriptor, SMALL_FILE_BYTES)
        finally:
            os.close(descriptor)
        if len(head) < SMALL_FILE_BYTES and (pixels := _plain_grey(head)) is not None:
            return Decoded(pixels)
        magic = head[:6]
        with Path(path).open("rb") as file:
            if magic[:4] in TIFF_MAGIC:
                return _tiff(file)
            if magic == b"\x93NUMPY":
                return Decoded(np.asarray(np.load(Path(path), mmap_mode="r", allow_pickle=False)), is_array=True)
            with _own_size_limit:
                return _pillow(file, grey)
    except (ImageError, MemoryError):
        raise
    except UnidentifiedImageError:
        raise ImageError("not an image in a format that texframe reads" if magic else "the file is empty") from None
    except Exception as error:  # decoders raise all sorts for damaged files
        cause = getattr(error, "strerror", None) or f"damaged or truncated ({summarise(error)})"
        raise ImageError(cause) from error


def _plain_grey(data: bytes) -> np.ndarray | None:
    """Grey PNG and BMP files with nothing to interpret. Pillow holds the GIL for longer than these take to decode."""
    with suppress(struct.error, ValueError, RuntimeError):  # Pillow then says what is wrong
        if data[:2] == b"BM" and data[28:34] == b"\x08\0\0\0\0\0" and data.startswith(GREY_PALETTE, 54):
            width, height = struct.unpack_from("<2I", data, 18)
            return imagecodecs.bmp_decode(data) if width * height < len(data) else None
        if data[:4] == b"\x89PNG" and data[24:29] in (b"\x08\0\0\0\0", b"\x10\0\0\0\0"):
            at, (width, height) = 8, struct.unpack_from(">2I", data, 16)
            while at < len(data):
                length, kind = struct.unpack_from(">I4s", data, at)
                if kind not in PLAIN_CHUNKS or data.startswith(b"Raw profile", at + 8):
                    return None
                at += length + 12
            return imagecodecs.png_decode(data) if width * height <= STRIP_PIXELS else None
    return None


def _pillow(file: IO[bytes], grey: bool) -> Decoded:
    image: Any = Image.open(file, formats=list(PILLOW_FORMATS))
    check_pixels(image.height, image.width)
    _check_single(_pages(image))
    decoder, _, offset, arguments = image.tile[0] if image.tile else ("", None, 0, (0,))
    if image.format == "PNG" and arguments in ("RGB;16B", "RGBA;16B", "LA;16B"):  # Pillow would keep 8 bits
        file.seek(0)
        decoded = split_alpha(imagecodecs.png_decode(file.read()))
    elif decoder in ("ppm", "ppm_plain") and image.mode != "1":  # Pillow would rescale, and round
        decoded = Decoded(_netpbm(image, file, offset, arguments[-1], plain=decoder == "ppm_plain"))
    elif image.mode in ("P", "PA", "LA", "RGBA") or ("transparency" in image.info and image.mode != "I;16"):
        decoded = split_alpha(_array(image, ("LA" if grey else "RGBA") if image.has_transparency_data else "RGB"))
    else:
        is_colour = image.mode in ("RGB", "CMYK", "YCbCr")
        pixels = _array(image, "L" if image.mode == "1" or (is_colour and grey) else "RGB" if is_colour else image.mode)
        decoded = Decoded(pixels, pixels != image.info["transparency"] if "transparency" in image.info else None)
    has_metadata = image.format in ("PNG", "JPEG", "MPO", "WEBP")
    return _upright(decoded, image.getexif().get(ORIENTATION) if has_metadata else None)


def _pages(image: Any) -> int:
    if image.format == "MPO":  # cameras append previews and gain maps to ordinary photographs
        kinds = [entry["Attribute"]["MPType"] for entry in image.mpinfo[0xB002][1:]]
        is_extra = [kind.startswith("Large Thumbnail") or b"hdrgm" in image.info.get("xmp", b"") for kind in kinds]
        return 1 + is_extra.count(False)
    return getattr(image, "n_frames", 1)


def _array(image: Image.Image, mode: str) -> np.ndarray:
    """Copy a large image in strips: at once, Pillow would hold two more copies of it."""
    rows = max(1, STRIP_PIXELS // image.width)
    if rows >= image.height:
        return np.asarray(image if mode == image.mode else image.convert(mode))
    for top in range(0, image.height, rows):
        strip = _array(image.crop((0, top, image.width, min(top + rows, image.height))), mode)
        if top == 0:
            pixels = np.empty((image.height, *strip.shape[1:]), strip.dtype)
        pixels[top : top + rows] = strip
    return pixels


def _netpbm(image: Image.Image, file: IO[bytes], offset: int, largest: int, *, plain: bool) -> np.ndarray:
    file.seek(offset)
    shape = (image.height, image.width, len(image.getbands()))
    dtype, count = np.dtype(">u2" if largest > 255 else "u1"), int(np.prod(shape))
    if plain:
        return np.array(re.sub(rb"#.*", b"", file.read()).split()).astype(dtype).reshape(shape)
    return np.frombuffer(file.read(count * dtype.itemsize), dtype).reshape(shape)


def _tiff(file: IO[bytes]) -> Decoded:
    from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

    with TiffFile(file) as tiff:
        pages: list[Any] = [page.aspage() for page in tiff.pages]
        page, *others = [page for page in pages if not page.is_reduced] or pages
        # ImageJ stores a large stack behind a single page.
        _check_single(max(1 + len(others), page.imagedepth, (tiff.imagej_metadata or {}).get("images", 1)))
        check_pixels(page.imagelength, page.imagewidth, page.samplesperpixel)
        if max(np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
            raise ImageError("truncated: the file ends before its pixels do")
        pixels = page.asarray(maxworkers=1)
        colours, orientation = page.colormap, page.tags.valueof(ORIENTATION)
    pixels = np.moveaxis(pixels, 0, -1) if page.axes.startswith("S") else np.atleast_3d(pixels)
    has_alpha = bool(page.extrasamples) and page.extrasamples[-1] != EXTRASAMPLE.UNSPECIFIED
    pixels, opaque, _ = split_alpha(pixels) if has_alpha else Decoded(pixels)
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
    return _upright(Decoded(pixels, opaque), orientation)


def _check_single(pages: int) -> None:
    if pages > 1:
        raise ImageError(f"holds {pages} pages or frames; save each as a file of its own")


def split_alpha(pixels: np.ndarray) -> Decoded:
    """Take the last of two or four bands as alpha."""
    if pixels.shape[2] in (1, 3):
        return Decoded(pixels)
    return Decoded(pixels[..., :-1], pixels[..., -1] != 0)


def _upright(decoded: Decoded, orientation: int | None) -> Decoded:
    if orientation not in UPRIGHT:
        return decoded
    swap, down, across = UPRIGHT[orientation]

    def turn(array: np.ndarray) -> np.ndarray:
        return (array.swapaxes(0, 1) if swap else array)[::down, ::across]

    return Decoded(turn(decoded.pixels), None if decoded.opaque is None else turn(decoded.opaque))
