"""The two things that we need of a picture's metadata. Pillow would warn of every other tag that is broken."""

import re
import struct
from contextlib import suppress

ORIENTATION_TAG, PICTURE_LIST_TAG = 274, 0xB002
TAG_BYTES, PICTURE_BYTES = 12, 16
SHORT = 3  # a tag's type
MULTI_FRAME = 2  # a picture's class: part of a panorama, a stereo pair or a set of angles


def find_orientation(exif: bytes, xmp: bytes) -> int | None:
    """From EXIF, or else from XMP."""
    with suppress(struct.error, KeyError):
        return _tag(re.sub(rb"^(Exif\0\0)+", b"", exif), ORIENTATION_TAG)[1]
    found = re.search(rb'tiff:Orientation(?:="|>)(\d)', xmp)
    return int(found[1]) if found else None


def count_further_frames(index: bytes) -> int:
    """In a JPEG's multi-picture index. The previews, gain maps and depth maps that phones append do not count."""
    with suppress(struct.error, KeyError):
        length, start = _tag(index, PICTURE_LIST_TAG)
        further = struct.iter_unpack(f"{_byte_order(index)}I12x", index[start + PICTURE_BYTES : start + length])
        return sum((attributes >> 16) & 0xFF == MULTI_FRAME for (attributes,) in further)
    return 0


def _tag(block: bytes, wanted: int) -> tuple[int, int]:
    """A tag's count, and its value or that value's offset. The block is laid out as a TIFF file is."""
    order = _byte_order(block)
    (directory,) = struct.unpack_from(f"{order}I", block, 4)
    (tags,) = struct.unpack_from(f"{order}H", block, directory)
    for at in range(directory + 2, directory + 2 + tags * TAG_BYTES, TAG_BYTES):
        tag, kind, count = struct.unpack_from(f"{order}2HI", block, at)
        if tag == wanted:
            return count, struct.unpack_from(order + ("H" if kind == SHORT else "I"), block, at + 8)[0]
    raise KeyError(wanted)


def _byte_order(block: bytes) -> str:
    return "<" if block.startswith(b"II") else ">"
