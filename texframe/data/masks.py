"""Reads the mask that says which pixels of an image to use."""

import os

import numpy as np

from texframe.core.errors import ImageError
from texframe.data.pixels import load_pixels
from texframe.data.reading import Decoded
from texframe.data.sources import MaskFiles, Source


def load_mask(source: Source | MaskFiles, image: Decoded) -> np.ndarray:
    if isinstance(source, MaskFiles):
        return np.logical_or.reduce([load_mask(path, image) for path in source.paths])
    shape = image.pixels.shape[:2]
    name = f"mask {os.fspath(source)}" if isinstance(source, str | os.PathLike) else "mask"
    try:
        is_ready = isinstance(source, np.ndarray) and source.dtype == bool and source.ndim == 2
        pixels, opaque = (np.asarray(source), None) if is_ready else load_pixels(source)[:2]
    except ImageError as error:
        raise ImageError(f"{name}: {error}") from error
    if pixels.shape[:2] != shape:
        raise ImageError(
            f"{name} is {pixels.shape[1]}×{pixels.shape[0]} pixels, but the image is {shape[1]}×{shape[0]}"
        )
    if is_ready:
        return pixels
    # JPEG leaves faint ripples around a mask's edge.
    inside = pixels > (pixels.max() // 2 if name.lower().endswith((".jpg", ".jpeg")) else 0)
    inside = inside if inside.ndim == 2 else inside.max(axis=2)
    return inside if opaque is None else inside & opaque
