"""JPEG, as cameras, phones and instruments write it."""

from typing import IO, Any

import imagecodecs
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from texframe import Decoded, ImageError, ImageFile
from texframe_builtin.readers.exif import count_further_frames
from texframe_builtin.readers.pillow import PillowReader

START_OF_SCAN, END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"


class Jpeg(PillowReader):
    """JPEG."""

    signatures = (b"\xff\xd8\xff",)

    def open(self, stream: IO[bytes]) -> Any:
        return _JpegFile(stream)

    def count_pictures(self, image: Any) -> int:
        return 1 + count_further_frames(image.info["mp"]) if "mp" in image.info else 1

    def decode(self, image: Any, file: ImageFile) -> Decoded:
        decoded = super().decode(image, file) if image.bits == 8 else _decode_deep(file.content())
        return decoded._replace(is_lossy=True)


class _JpegFile(JpegImageFile):
    """Pillow's JPEG file, which also opens deeper ones for their size and metadata."""

    def _open(self) -> None:
        try:
            super()._open()
        except SyntaxError:
            if getattr(self, "bits", 0) <= 8:
                raise
            self._mode = "I;16"

    def getexif(self) -> Image.Exif:
        """Pillow asks while it opens a file, only to learn the resolution, and would warn of broken tags."""
        return Image.Exif()


def _decode_deep(data: bytes) -> Decoded:
    if data.rfind(END_OF_IMAGE) < data.rfind(START_OF_SCAN):  # libjpeg would fill the rest with grey
        raise ImageError("truncated: the file ends before its pixels do")
    return Decoded(imagecodecs.jpeg8_decode(data))
