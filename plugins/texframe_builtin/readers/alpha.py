"""Tells transparency from a band of data that a file passes off as alpha."""

import numpy as np


def looks_like_alpha(band: np.ndarray) -> bool:
    """GDAL and tifffile tag any fourth band as alpha, such as near infrared. Real alpha is mostly clear or opaque."""
    opaque = np.count_nonzero(band == band.max())
    partial = np.count_nonzero(band) - opaque
    # The second test finds infrared at the edge of a scene, where most pixels are zero.
    return bool(partial <= band.size / 2 and partial <= 20 * opaque)
