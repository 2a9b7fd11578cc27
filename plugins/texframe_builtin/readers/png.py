"""PNG, through libpng where Pillow is slower or loses something."""

import struct
import zlib
from contextlib import nullcontext, suppress
from typing import Any

import imagecodecs

from texframe import Decoded, ImageError, ImageFile
from texframe.limits import check_pixels
from texframe_builtin.readers.exif import find_orientation
from texframe_builtin.readers.log import silenced
from texframe_builtin.readers.pillow import HUGE_PIXELS, STRIP_PIXELS, PillowReader

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY = 0  # a colour type
PIXEL_CHUNKS = {b"IHDR", b"tRNS", b"IDAT", b"IEND"}
PLAIN_CHUNKS = {b"IHDR", b"IDAT", b"IEND", b"pHYs", b"tIME", b"gAMA", b"sRGB", b"cHRM", b"bKGD", b"tEXt"}
RAW_EXIF = "Raw profile type exif"  # ImageMagick's text chunk: three lines of heading, then hexadecimal

Chunk = tuple[bytes, memoryview]  # its kind, and all its bytes: length, kind, data and checksum


class Png(PillowReader):
    """PNG."""

    plugin, signatures = "Png", (SIGNATURE[:4],)

    def read(self, file: ImageFile) -> Decoded:
        # Pillow holds the GIL for longer than libpng takes to decode a small file.
        is_small = file.is_all_in_head and _is_small_grey(file.head)
        if (is_small or (not file.as_grey and _is_huge_colour(file.head))) and (plain := _if_plain(file.content())):
            with suppress(ValueError, RuntimeError):  # the steps below say what is wrong
                return Decoded(imagecodecs.png_decode(plain))
        _check_sums(_chunks(file.content()))
        return super().read(file)

    def decode(self, image: Any, file: ImageFile) -> Decoded:
        depth, colour_type = file.head[24:26]
        # Pillow cuts colour to 8 bits, and does not scale the transparent grey level as it scales the pixels.
        if ("transparency" in image.info) if colour_type == GREY else depth == 16:
            # libpng decodes interlaced files properly, but logs that imagecodecs should have told it to.
            with silenced("imagecodecs") if image.info.get("interlace") else nullcontext():
                return Decoded.with_alpha(imagecodecs.png_decode(_pixels_alone(_chunks(file.content()))))
        return super().decode(image, file)

    def orientation(self, image: Any) -> int | None:
        image.load()  # metadata may follow the pixels
        if "exif" not in image.info and RAW_EXIF in image.info:
            return find_orientation(bytes.fromhex(image.info[RAW_EXIF].split("\n", 3)[-1]), image.info.get("xmp", b""))
        return super().orientation(image)


def _is_small_grey(data: bytes) -> bool:
    if data[24:29] not in (b"\x08\0\0\0\0", b"\x10\0\0\0\0"):  # 8 or 16 bits, grey, not interlaced
        return False
    width, height = struct.unpack_from(">2I", data, 16)
    return width * height <= STRIP_PIXELS


def _is_huge_colour(data: bytes) -> bool:
    if data[24:29] != b"\x08\x02\0\0\0":  # 8 bits, RGB, not interlaced
        return False
    width, height = struct.unpack_from(">2I", data, 16)
    check_pixels(height, width)
    return width * height > HUGE_PIXELS


def _if_plain(data: bytes) -> bytes | None:
    """The file's pixels as a PNG of their own, if no other chunk says how to read them."""
    chunks = _chunks(data)
    is_plain = all(kind in PLAIN_CHUNKS and chunk[8:19] != b"Raw profile" for kind, chunk in chunks)
    return _pixels_alone(chunks) if is_plain else None


def _chunks(data: bytes) -> list[Chunk]:
    chunks, view, at, kind = [], memoryview(data), len(SIGNATURE), b""
    while kind != b"IEND" and at + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        chunks.append((kind, view[at : at + length + 12]))
        at += length + 12
    return chunks


def _check_sums(chunks: list[Chunk]) -> None:
    """Pillow checks only the chunks before the pixels, and would decode whatever damage has left of those."""
    for kind, chunk in chunks:
        is_needed = not kind[:1].islower() and kind != b"IEND"
        if is_needed and zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:]):
            raise ImageError("damaged or truncated (its PNG data fails its checksum)")


def _pixels_alone(chunks: list[Chunk]) -> bytes:
    # libpng would log its complaints about colour profiles and other chunks that we do not use.
    return b"".join([SIGNATURE, *(chunk for kind, chunk in chunks if kind in PIXEL_CHUNKS)])
