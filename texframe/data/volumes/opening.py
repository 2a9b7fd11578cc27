"""Opens a file or an array as a checked volume, and reads its slices in order."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from texframe.core.errors import ImageError
from texframe.data.pixels import open_source
from texframe.data.reader_contract import Decoded
from texframe.data.reading import raise_for_users
from texframe.data.sources import Source, is_path
from texframe.data.voxels import Volume
from texframe.limits import check_volume

MOST_COLOUR_BANDS = 4


def open_volume(source: Source, *, as_grey: bool = False, as_mask: bool = False) -> Volume | Decoded:
    """The volume as it is stored, or else the 2-D image. Any 3-D array but a colour image is taken as (z, y, x)."""
    found = open_source(source, as_grey=as_grey, as_mask=as_mask)
    if isinstance(found, Decoded):
        shape = found.pixels.shape
        if found.is_array and len(shape) < 2:
            raise ImageError(f"must be a path, an array of pixels or a Volume, not this {type(source).__name__}")
        if not found.is_array or len(shape) < 3 or (len(shape) == 3 and shape[2] <= MOST_COLOUR_BANDS):
            return found
        found = Volume(found.pixels)
    return checked_volume(found, os.fspath(source) if is_path(source) else "a volume")


def checked_volume(volume: Volume, name: str) -> Volume:
    shape = tuple(getattr(volume.voxels, "shape", ()))
    if len(shape) not in (3, 4) or not all(shape):
        raise ImageError(f"a volume is an array of shape (z, y, x) or (z, y, x, bands), not {shape}")
    check_volume(shape)
    spacing = np.asarray((1, 1, 1) if volume.spacing is None else volume.spacing)
    if spacing.shape != (3,) or spacing.dtype.kind not in "iuf" or not (np.isfinite(spacing) & (spacing > 0)).all():
        raise ImageError(f"its spacing must be three numbers above zero, for z, y and x, not {volume.spacing}")
    if isinstance(volume.voxels, np.ndarray | _CheckedSlices):
        return volume
    return replace(volume, voxels=_CheckedSlices(volume.voxels, name))


def stacks_of(volume: Volume, depth: int) -> Iterator[np.ndarray]:
    """Its voxels, so many slices at a time."""
    if isinstance(volume.voxels, np.ndarray):
        yield from (volume.voxels[first : first + depth] for first in range(0, volume.shape[0], depth))
        return
    slices = iter(volume.voxels)
    while taken := list(islice(slices, depth)):
        yield (np.ma.stack if any(map(np.ma.isMaskedArray, taken)) else np.stack)(taken)


class _CheckedSlices:
    """Slices that are decoded after their reader has returned. Their faults are reported as its own would be."""

    def __init__(self, slices: Any, name: str) -> None:
        self.slices, self.name, self.shape = slices, name, slices.shape

    def __getitem__(self, index: int) -> np.ndarray:
        try:
            return self._of_right_shape(self.slices[index])
        except Exception as error:
            raise_for_users(error, self.name)

    def __iter__(self) -> Iterator[np.ndarray]:
        try:
            yield from map(self._of_right_shape, self.slices)
        except Exception as error:
            raise_for_users(error, self.name)

    def _of_right_shape(self, pixels: np.ndarray) -> np.ndarray:
        if pixels.shape != tuple(self.shape[1:]):
            raise ImageError(f"its slices differ in shape: {pixels.shape} among {tuple(self.shape[1:])}")
        return pixels
