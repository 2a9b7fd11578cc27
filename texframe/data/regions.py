"""Reads an image of painted classes."""

from typing import Any, NamedTuple

import numpy as np

from texframe.core.errors import ImageError
from texframe.data.masks import check_size
from texframe.data.pixels import load_pixels, without_array_alpha
from texframe.data.reader_contract import Decoded
from texframe.data.sources import Source, naming, titled

MOST_CLASSES = 64  # in one image
FRINGE_VALUES, PROBED_PIXELS = 3, 2**22


class Regions(NamedTuple):
    """A value for each pixel, which is 0 where nothing is painted, and the label that each other value stands for."""

    values: np.ndarray
    labels: dict[int, Any]


def load_regions(source: Source, image: Decoded, *, has_label: bool = False) -> Regions:
    """Grey levels and a palette's indices are labels as they are. Colours get labels such as "#ff0000".

    Soft edges are refused, unless the image has a label of its own: then they are a mask's, which is one region.
    """
    with naming("regions", source):
        regions = regions_of(without_array_alpha(load_pixels(source, as_mask=True)), has_label)
    check_size(titled("regions", source), regions.values.shape, image)
    return regions


def regions_of(painted: Decoded, has_label: bool = False) -> Regions:
    pixels = np.atleast_3d(painted.pixels)
    if painted.is_lossy:
        raise ImageError("lossy compression has blurred its classes; save it as PNG")
    if painted.valid is not None:
        pixels = np.where(painted.valid[..., None], pixels, 0)
    if pixels.min() < 0 or (pixels.dtype.kind == "f" and (pixels % 1).any()):
        raise ImageError("its values must be whole numbers: 0 where nothing is painted, and another for each class")
    if pixels.dtype.kind == "f":
        pixels = pixels.astype(np.int64)
    is_colour = bool((pixels != pixels[..., :1]).any())
    if is_colour and (pixels.shape[2] != 3 or pixels.max() > 255):
        raise ImageError("it must be grey, indexed or 8-bit RGB")
    values = pixels @ np.array([2**16, 2**8, 1], np.uint32) if is_colour else pixels[..., 0]
    found = np.unique(np.concatenate([np.unique(row[row > 0]) for row in np.array_split(values, 64)])).tolist()
    if len(found) > MOST_CLASSES or (len(found) > FRINGE_VALUES and _has_soft_edges(values)):
        if has_label and not is_colour:
            return Regions((values > found[-1] // 2) * np.uint8(255), {255: 255})
        raise ImageError(
            f"it has {len(found):,} different values, from soft edges or over {MOST_CLASSES} classes; paint with a "
            "hard-edged pencil, on an empty layer, or if it is a mask of one class, give its row that label"
        )
    if painted.has_alpha and painted.valid is not None and not painted.valid.all() and not values[painted.valid].all():
        raise ImageError("it has black strokes on a transparent layer, but black is unpainted; use another colour")
    return Regions(values, {value: f"#{value:06x}" if is_colour else value for value in found})


def _has_soft_edges(values: np.ndarray) -> bool:
    """Whether several values lie mostly in single pixels beside other values. A stroke's pixels touch their like."""
    top = values.any(axis=1).argmax()
    values = np.pad(values[top : top + PROBED_PIXELS // values.shape[1]], 1)
    rows, columns = np.nonzero(values)
    own = values[rows, columns]
    around = np.stack([values[rows + y, columns + x] for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x])
    is_fringe = around.any(axis=0) & ~(around == own).any(axis=0)
    value_of = np.unique(own, return_inverse=True)[1]
    return bool((np.bincount(value_of, is_fringe) > np.bincount(value_of) / 2).sum() >= FRINGE_VALUES)
