"""JPEG, as cameras, phones and instruments write it."""

import io
from typing import IO, Any

import imagecodecs
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from texframe import Decoded, ImageError, ImageFile
from texframe_builtin.readers.exif import count_further_frames
from texframe_builtin.readers.pillow import HUGE_PIXELS, PillowReader
from texframe_builtin.readers.refusals import TRUNCATED

START_OF_SCAN, END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"
FRAMES = {*range(0xC0, 0xD0), 0xDE} - {0xC4, 0xC8, 0xCC}  # the markers of the segments that hold a size
WITHOUT_LENGTH = {0x00, 0x01, *range(0xD0, 0xDA), 0xFF}


class Jpeg(PillowReader):
    """JPEG."""

    signatures = (b"\xff\xd8\xff",)

    def open(self, stream: IO[bytes]) -> Any:
        return _JpegFile(stream)

    def count_pictures(self, image: Any) -> int:
        return 1 + count_further_frames(image.info["mp"]) if "mp" in image.info else 1

    def decode(self, image: Any, file: ImageFile) -> Decoded:
        is_huge = image.mode == "RGB" and not file.as_grey and image.width * image.height > HUGE_PIXELS
        decoded = _libjpeg(file.content()) if image.bits != 8 or is_huge else super().decode(image, file)
        return decoded._replace(is_lossy=True)


class _JpegFile(JpegImageFile):
    """Pillow's JPEG file, which also opens deeper ones for their size and metadata."""

    def _open(self) -> None:
        # Pillow would apply its size limit to the frame, so it is shown one of a single pixel.
        stream: Any = self.fp
        header, size = _header_without_size(stream)
        self.fp = io.BytesIO(header)
        try:
            super()._open()
        except SyntaxError:
            if getattr(self, "bits", 0) <= 8:
                raise
            self._mode = "I;16"
        self.fp, self._size = stream, size
        self.tile = [tile._replace(extents=(0, 0, *size)) for tile in self.tile]

    def getexif(self) -> Image.Exif:
        """Pillow asks while it opens a file, only to learn the resolution, and would warn of broken tags."""
        return Image.Exif()


def _header_without_size(stream: IO[bytes]) -> tuple[bytes, tuple[int, int]]:
    """Everything before the pixels, with a frame of 1×1; and the true width and height."""
    header, size = bytearray(stream.read(2)), (0, 0)
    while byte := stream.read(1):
        header += byte
        if header[-2] == 0xFF and byte[0] not in WITHOUT_LENGTH:
            length = stream.read(2)
            segment = bytearray(stream.read(max(0, int.from_bytes(length) - 2)))
            if byte[0] in FRAMES:
                size, segment[1:5] = (int.from_bytes(segment[3:5]), int.from_bytes(segment[1:3])), b"\0\1\0\1"
            header += length + segment
            if byte == START_OF_SCAN[1:]:
                break
    return bytes(header), size


def _libjpeg(data: bytes) -> Decoded:
    if data.rfind(END_OF_IMAGE) < data.rfind(START_OF_SCAN):  # libjpeg would fill the rest with grey
        raise ImageError(TRUNCATED)
    return Decoded(imagecodecs.jpeg8_decode(data))
