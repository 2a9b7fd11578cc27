"""The formats that Pillow decodes."""

import re
import struct
from contextlib import suppress
from importlib import import_module
from typing import IO, Any, ClassVar

import imagecodecs
import numpy as np
from PIL import Image

from texframe import Decoded, ImageFile, Reader
from texframe.limits import check_pixels
from texframe_builtin.readers.pages import check_single

ORIENTATION = 274
STRIP_PIXELS = 2**22
GREY_PALETTE = bytes(level * (channel < 3) for level in range(256) for channel in range(4))
PLAIN_CHUNKS = {b"IHDR", b"IDAT", b"IEND", b"pHYs", b"tIME", b"gAMA", b"sRGB", b"cHRM", b"bKGD", b"tEXt"}


class PillowReader(Reader):
    """A format of Pillow's. ``plugin`` is its name in Pillow's modules."""

    plugin: ClassVar[str]

    def read(self, file: ImageFile) -> Decoded:
        if file.is_all_in_head and (pixels := _plain_grey(file.head)) is not None:
            return Decoded(pixels)
        # Image.open would apply Pillow's size limit, which is far below ours and belongs to the whole process.
        import_module(f"PIL.{self.plugin}ImagePlugin")
        with file.open() as stream:
            return _decode(Image.OPEN[self.plugin.upper()][0](stream, ""), stream, file.as_grey)


class Png(PillowReader):
    """PNG."""

    plugin, signatures = "Png", (b"\x89PNG",)


class Bmp(PillowReader):
    """Windows bitmaps."""

    plugin, signatures = "Bmp", (b"BM",)


class Jpeg(PillowReader):
    """JPEG."""

    plugin, signatures = "Jpeg", (b"\xff\xd8\xff",)


class Gif(PillowReader):
    """GIF."""

    plugin, signatures = "Gif", (b"GIF8",)


class Netpbm(PillowReader):
    """PBM, PGM, PPM and PFM."""

    plugin, signatures = "Ppm", (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6", b"Pf")


class WebP(PillowReader):
    """WebP."""

    plugin, signatures = "WebP", (b"RIFF",)


class SunRaster(PillowReader):
    """Sun raster."""

    plugin, signatures = "Sun", (b"\x59\xa6\x6a\x95",)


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


def _decode(image: Any, file: IO[bytes], grey: bool) -> Decoded:
    check_pixels(image.height, image.width)
    check_single(_pages(image))
    decoder, _, offset, arguments = image.tile[0] if image.tile else ("", None, 0, (0,))
    if image.format == "PNG" and arguments in ("RGB;16B", "RGBA;16B", "LA;16B"):  # Pillow would keep 8 bits
        file.seek(0)
        decoded = Decoded.with_alpha(imagecodecs.png_decode(file.read()))
    elif decoder in ("ppm", "ppm_plain") and image.mode != "1":  # Pillow would rescale, and round
        decoded = Decoded(_netpbm(image, file, offset, arguments[-1], plain=decoder == "ppm_plain"))
    elif image.mode in ("P", "PA", "LA", "RGBA") or ("transparency" in image.info and image.mode != "I;16"):
        decoded = Decoded.with_alpha(
            _array(image, ("LA" if grey else "RGBA") if image.has_transparency_data else "RGB")
        )
    else:
        is_colour = image.mode in ("RGB", "CMYK", "YCbCr")
        pixels = _array(image, "L" if image.mode == "1" or (is_colour and grey) else "RGB" if is_colour else image.mode)
        decoded = Decoded(pixels, pixels != image.info["transparency"] if "transparency" in image.info else None)
    has_metadata = image.format in ("PNG", "JPEG", "MPO", "WEBP")
    return decoded.upright(image.getexif().get(ORIENTATION) if has_metadata else None)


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
