"""The colours of a texture map."""

import colorsys
import re
from collections.abc import Sequence

import numpy as np


def map_colours(classes: Sequence[object]) -> np.ndarray:
    """RGB for each class, then black for unknown and white for outside. Golden-ratio steps keep the hues apart."""
    colours = [
        colorsys.hsv_to_rgb(
            (0.58 + 0.618034 * index) % 1, (0.85, 0.6)[index // 5 % 2], (0.95, 0.7, 0.85)[index // 3 % 3]
        )
        for index in range(len(classes))
    ]
    if all(re.fullmatch("#[0-9a-f]{6}", str(label)) for label in classes):  # painted classes keep their paint
        return np.array([*(tuple(bytes.fromhex(str(label)[1:])) for label in classes), (0,) * 3, (255,) * 3], np.uint8)
    return (255 * np.array([*colours, (0, 0, 0), (1, 1, 1)])).round().astype(np.uint8)
