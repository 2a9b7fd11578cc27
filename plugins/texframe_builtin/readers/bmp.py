"""Windows bitmaps."""

import struct
from contextlib import suppress
from typing import Any

import imagecodecs
from PIL import ImagePalette

from texframe import Decoded, ImageFile
from texframe_builtin.readers.pillow import PillowReader

GREY_PALETTE = bytes(level * (channel < 3) for level in range(256) for channel in range(4))


class Bmp(PillowReader):
    """Windows bitmaps."""

    plugin, signatures = "Bmp", (b"BM",)

    def read(self, file: ImageFile) -> Decoded:
        # Pillow holds the GIL for longer than imagecodecs takes to decode a small file.
        if file.is_all_in_head and _is_plain_grey(file.head):
            with suppress(ValueError, RuntimeError):  # Pillow then says what is wrong
                return Decoded(imagecodecs.bmp_decode(file.head))
        return super().read(file)

    def decode(self, image: Any, file: ImageFile) -> Decoded:
        is_os2 = file.head[14] == 12  # the length of its header
        bits = file.head[24 if is_os2 else 28]
        # Pillow takes any file whose palette is just black and white to have one bit a pixel.
        if image.mode == "1" and bits > 1:
            (tile,) = image.tile
            image.tile = [tile._replace(args=("P;4" if bits == 4 else "P", *tile.args[1:]))]
            image._mode, image.palette = "P", ImagePalette.raw("RGB", b"\0\0\0\xff\xff\xff")
        return super().decode(image, file)


def _is_plain_grey(data: bytes) -> bool:
    """Uncompressed, with a byte for each pixel that is its grey level."""
    if data[28:34] != b"\x08\0\0\0\0\0" or not data.startswith(GREY_PALETTE, 54):
        return False
    width, height = struct.unpack_from("<2I", data, 18)
    return width * height < len(data)
