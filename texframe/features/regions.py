"""Asks a splitter for its parts and a descriptor for its vector, and checks what they return."""

import numpy as np

from texframe.core.contracts import Descriptor, Splitter
from texframe.core.errors import ImageError, InputError, blame
from texframe.data.samples import blanked
from texframe.features.coding import Tile


def assigned_parts(splitter: Splitter, tile: Tile, shape: tuple[int, int]) -> np.ndarray:
    y, x = np.arange(tile.top, tile.bottom)[:, None], np.arange(tile.left, tile.right)[None, :]
    with blame(splitter):
        parts = np.broadcast_to(splitter.assign(y, x, shape), tile.shape)
    if parts.dtype.kind not in "bui" or parts.min() < 0 or parts.max() >= splitter.n_parts:
        raise InputError(
            f"{splitter} must return whole numbers from 0 to {splitter.n_parts - 1}, "
            f"but returned {parts.dtype} from {parts.min()} to {parts.max()}"
        )
    return np.ascontiguousarray(parts, np.uint16)


def describe_region(descriptor: Descriptor, plane: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    if mask is not None:
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
        plane, mask = plane[box], None if mask[box].all() else mask[box]
    with blame(descriptor):
        vector = np.asarray(descriptor.describe(blanked(plane, mask), mask), np.float64)
    if vector.shape != (len(descriptor.feature_names),):
        raise InputError(
            f"{descriptor} has {len(descriptor.feature_names)} features, but returned shape {vector.shape}"
        )
    if not np.isfinite(vector).all():
        raise ImageError(f"{descriptor} returned NaN or infinity for it")
    return vector
