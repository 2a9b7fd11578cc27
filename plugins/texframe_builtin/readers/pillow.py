"""What the formats that Pillow opens have in common."""

import io
from importlib import import_module
from typing import IO, Any, ClassVar

import numpy as np
from PIL import Image

from texframe import Decoded, ImageFile, Reader
from texframe.limits import check_pixels
from texframe_builtin.readers.exif import find_orientation
from texframe_builtin.readers.refusals import check_single

STRIP_PIXELS = 2**22
HUGE_PIXELS = 2**26  # past this, colour avoids Pillow, which would hold it a second time at four bytes a pixel


class PillowReader(Reader):
    """Reads a file in steps that a format can replace. ``plugin`` is the format's name in Pillow's modules."""

    plugin: ClassVar[str]

    def read(self, file: ImageFile) -> Decoded:
        with io.BytesIO(file.head) if file.is_all_in_head else file.open() as stream:
            image = self.open(stream)
            check_pixels(image.height, image.width)
            check_single(self.count_pictures(image))
            return self.decode(image, file).upright(self.orientation(image))

    def open(self, stream: IO[bytes]) -> Any:
        # Image.open would apply Pillow's size limit, which is far below ours and belongs to the whole process.
        import_module(f"PIL.{self.plugin}ImagePlugin")
        return Image.OPEN[self.plugin.upper()][0](stream, "")

    def count_pictures(self, image: Any) -> int:
        return getattr(image, "n_frames", 1)

    def decode(self, image: Any, file: ImageFile) -> Decoded:
        if image.mode == "P" and file.as_mask:
            visible = _array(image, "LA")[..., 1] != 0 if image.has_transparency_data else None
            return Decoded(_array(image, "P"), visible)
        if image.has_transparency_data:
            return Decoded.with_alpha(_array(image, "LA" if file.as_grey else "RGBA"))
        if image.mode in ("P", "RGB", "CMYK", "YCbCr"):
            return Decoded(_array(image, "L" if file.as_grey else "RGB"))
        return Decoded(_array(image, "L" if image.mode == "1" else image.mode))

    def orientation(self, image: Any) -> int | None:
        exif, xmp = image.info.get("exif", b""), image.info.get("xmp", b"")
        return find_orientation(exif, xmp) if exif or xmp else None


class Gif(PillowReader):
    """GIF."""

    plugin, signatures = "Gif", (b"GIF8",)


class SunRaster(PillowReader):
    """Sun raster."""

    plugin, signatures = "Sun", (b"\x59\xa6\x6a\x95",)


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
