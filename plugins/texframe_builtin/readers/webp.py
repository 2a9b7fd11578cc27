"""WebP, through imagecodecs: Pillow cannot open one that is over its own size limit."""

import struct
from collections.abc import Iterator

import imagecodecs

from texframe import Decoded, ImageFile, Reader
from texframe.limits import check_pixels
from texframe_builtin.readers.exif import find_orientation
from texframe_builtin.readers.refusals import check_single


class WebP(Reader):
    """WebP."""

    signatures = (b"RIFF",)

    def recognises(self, head: bytes) -> bool:
        return super().recognises(head) and head[8:12] == b"WEBP"

    def read(self, file: ImageFile) -> Decoded:
        data = file.content()
        chunks = list(_chunks(data))
        check_single(sum(kind == b"ANMF" for kind, _ in chunks))
        by_kind = dict(chunks)
        if canvas := by_kind.get(b"VP8X"):  # without one, a side is at most 16,384 pixels
            check_pixels(int.from_bytes(canvas[7:10], "little") + 1, int.from_bytes(canvas[4:7], "little") + 1)
        decoded = Decoded.with_alpha(imagecodecs.webp_decode(data, index=0))._replace(is_lossy=b"VP8L" not in by_kind)
        return decoded.upright(find_orientation(by_kind.get(b"EXIF", b""), by_kind.get(b"XMP ", b"")))


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 12
    while at + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, at)
        yield kind, data[at + 8 : at + 8 + length]
        at += 8 + length + length % 2
