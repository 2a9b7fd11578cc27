"""Good surfaces and flaws, for the tests of defects."""

import numpy as np
from scipy.ndimage import gaussian_filter

SIDE, OPERATOR = 96, "lbp:radii=1,2"


def surfaces(count, shape=(SIDE, SIDE), seed=0):
    fields = gaussian_filter(np.random.default_rng(seed).standard_normal((count, *shape), np.float32), (0, 1.5, 1.5))
    return list((128 + 150 * fields).clip(0, 250).astype(np.uint8))


def flawed(image, x=40, y=30, side=20):
    """With a square of dark, rough pixels."""
    image = image.copy()
    image[y : y + side, x : x + side] = np.random.default_rng(0).integers(0, 90, (side, side))
    return image


def covers(box, x, y):
    return box.x <= x < box.x + box.width and box.y <= y < box.y + box.height
