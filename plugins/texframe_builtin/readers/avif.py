"""AVIF."""

from typing import Any

import imagecodecs
import numpy as np

from texframe import Decoded, ImageFile
from texframe_builtin.readers.pillow import PillowReader


class Avif(PillowReader):
    """AVIF. Pillow knows its size and orientation, but would cut its pixels to 8 bits."""

    plugin, signatures = "Avif", (b"\0\0\0",)

    def recognises(self, head: bytes) -> bool:
        brands = head[8 : head[3]] if super().recognises(head) and head[4:8] == b"ftyp" else b""
        return b"avif" in brands or b"avis" in brands

    def decode(self, image: Any, file: ImageFile) -> Decoded:
        pixels = imagecodecs.avif_decode(file.content(), index=0, numthreads=1)
        return Decoded.with_alpha(np.atleast_3d(pixels))._replace(is_lossy=True)
