"""Finds a picture's orientation in its metadata."""

import re
import struct
from contextlib import suppress

ORIENTATION_TAG = 274
ENTRY_BYTES = 12
LONG = 4


def find_orientation(exif: bytes, xmp: bytes) -> int | None:
    """From EXIF, or else XMP. Pillow's parser would warn of every other tag that a camera or an editor has broken."""
    exif = re.sub(rb"^(Exif\0\0)+", b"", exif)
    order = "<" if exif.startswith(b"II") else ">"
    with suppress(struct.error):
        (directory,) = struct.unpack_from(f"{order}I", exif, 4)
        (entries,) = struct.unpack_from(f"{order}H", exif, directory)
        for at in range(directory + 2, directory + 2 + entries * ENTRY_BYTES, ENTRY_BYTES):
            tag, kind = struct.unpack_from(f"{order}2H", exif, at)
            if tag == ORIENTATION_TAG:
                return struct.unpack_from(order + ("I" if kind == LONG else "H"), exif, at + 8)[0]
    found = re.search(rb'tiff:Orientation(?:="|>)(\d)', xmp)
    return int(found[1]) if found else None
