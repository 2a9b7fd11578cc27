"""Small crops of the training images, which show how fast a model's accuracy falls as its input becomes unfamiliar."""

from typing import NamedTuple

import numpy as np

from texframe.data.samples import Form, load_sample
from texframe.features.layout import Layout
from texframe.features.stream import describe_all
from texframe.features.tables import FeatureTables
from texframe.models.labelled import LabelledFeatures
from texframe.runtime.progress import listening
from texframe.runtime.threads import parallel_map

CROPS, SLOW_CROPS = 80, 16  # of each size
LEAST_SIDE, GROWTH, SIZES = 20, 1.5, 3
MAX_SHARE = 0.4  # of an image's side; the model would recognise a larger crop, since it was trained on it
MAX_DECODED_PIXELS = 50_000_000


class _Crop(NamedTuple):
    pixels: np.ndarray
    mask: np.ndarray | None
    label: int


def describe_crops(
    layout: Layout, features: LabelledFeatures, images: np.ndarray, seed: int
) -> tuple[FeatureTables, np.ndarray, np.ndarray]:
    """The crops' features, the positions of those that could be described, and the classes of those."""
    rng, sizes = np.random.default_rng(seed), features.tables.sizes[images]
    sides = (max(LEAST_SIDE, layout.least_side) * GROWTH ** np.arange(SIZES)).astype(int).tolist()
    count = SLOW_CROPS if layout.operator.is_slow else CROPS
    is_flat = features.tables.facts["depth"][images] == 0  # a crop of one slice says nothing about volumes
    chosen = rng.permutation(images[is_flat & (sizes.min(axis=1) * MAX_SHARE >= sides[0])])
    chosen = chosen[: min(count, max(4, MAX_DECODED_PIXELS // int(sizes.prod(axis=1).mean())))]
    form: Form = layout.bands if layout.colour != "grey" else "rgb" if "rgb" in layout.forms else "grey"

    def crops_of(image: int) -> list[_Crop]:
        sample, found = load_sample(features.images[image], features.masks[image], form), []
        places = np.random.default_rng([seed, image])
        for side in [side for side in sides if side <= min(sample.shape) * MAX_SHARE] * (count // len(chosen)):
            top, left = places.integers(np.array(sample.shape) - side)
            planes, mask = sample.crop((slice(top, top + side), slice(left, left + side)))
            found.append(_Crop(np.dstack(planes), None if mask is None else mask.copy(), features.y[image]))
        return found

    crops = sorted(
        (crop for each in parallel_map(crops_of, chosen.tolist()) for crop in each), key=lambda crop: len(crop.pixels)
    )
    with listening(None):
        tables = describe_all([crop.pixels for crop in crops], [crop.mask for crop in crops], [layout], ())
    usable = np.setdiff1d(np.arange(len(crops)), list(tables.errors))
    return tables, usable, np.array([crops[at].label for at in usable], int)
