"""JPEG 2000, through imagecodecs: Pillow would cut colour to 8 bits and rescale grey."""

import struct

import imagecodecs
import numpy as np

from texframe import Decoded, ImageFile, Reader
from texframe.limits import check_pixels
from texframe_builtin.readers.alpha import looks_like_alpha

CODESTREAM = b"\xff\x4f\xff\x51"  # its start, and the marker of its sizes
CODING_STYLE = b"\xff\x52"
LOSSY_WAVELET = 0


class Jpeg2000(Reader):
    """JPEG 2000, in its container or as a bare codestream."""

    signatures = (b"\0\0\0\x0cjP  ", CODESTREAM)

    def read(self, file: ImageFile) -> Decoded:
        data = file.content()
        start = 0 if data.startswith(CODESTREAM) else data.index(CODESTREAM, data.index(b"jp2c"))
        length, right, bottom, left, top, bands = struct.unpack_from(">H2x4I16xH", data, start + 4)
        check_pixels(bottom - top, right - left, bands)
        pixels = np.atleast_3d(imagecodecs.jpeg2k_decode(data))
        has_alpha = pixels.shape[2] in (2, 4) and looks_like_alpha(pixels[..., -1])
        wavelet = data[data.index(CODING_STYLE, start + 4 + length) + 13]
        decoded = Decoded.with_alpha(pixels) if has_alpha else Decoded(pixels)
        return decoded._replace(is_lossy=wavelet == LOSSY_WAVELET)
