"""PBM, PGM, PPM and PFM."""

import math
import re
from typing import Any

import numpy as np

from texframe import Decoded, ImageFile
from texframe_builtin.readers.pillow import PillowReader


class Netpbm(PillowReader):
    """PBM, PGM, PPM and PFM."""

    plugin, signatures = "Ppm", (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6", b"Pf")

    def decode(self, image: Any, file: ImageFile) -> Decoded:
        decoder, _, offset, arguments = image.tile[0]
        if decoder == "raw" or image.mode == "1":
            return super().decode(image, file)
        # Pillow's other decoders would rescale the values, and round them.
        shape, largest = (image.height, image.width, len(image.getbands())), arguments[-1]
        dtype, data = np.dtype(">u2" if largest > 255 else "u1"), file.content()
        if decoder == "ppm_plain":
            return Decoded(np.array(re.sub(rb"#.*", b"", data[offset:]).split()).astype(dtype).reshape(shape))
        return Decoded(np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape))
