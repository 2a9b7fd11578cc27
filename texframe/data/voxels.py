"""A volume or a video, as users and readers hand it over."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from texframe.core.errors import ImageError


@dataclass(frozen=True, eq=False)
class Volume:
    """A scan, a stack or a video. Wrap an array in one to say that it is a volume, or to give its spacing.

    Parameters
    ----------
    voxels : ndarray of shape (z, y, x) or (t, y, x), perhaps with bands last
        Or any object with such a ``shape`` that yields the slices, such as `LazySlices`.
    spacing : (float, float, float), optional
        The distance between voxels along z, y and x, in millimetres. Without it, all three are taken as equal.
    affine : ndarray of shape (4, 4), optional
        For a scan, in place of ``spacing``: it takes (z, y, x, 1) to millimetres towards the patient's left, back and
        head. The scan is then turned to a standard orientation, so its slices must be available by index.
    """

    voxels: Any
    spacing: tuple[float, float, float] | None = None
    affine: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int, int]:
        return tuple(self.voxels.shape[:3])

    @property
    def extent(self) -> str:
        """For messages, which give sizes as width × height × depth."""
        return "×".join(map(str, reversed(self.shape))) + " voxels"


@dataclass(frozen=True)
class LazySlices:
    """The voxels of a `Volume` that is read a slice at a time.

    Parameters
    ----------
    shape : tuple of int
    read : callable
        Takes a slice's index, and returns its pixels: a masked array, if some hold no data.
    """

    shape: tuple[int, ...]
    read: Callable[[int], np.ndarray]

    def __getitem__(self, index: int) -> np.ndarray:
        return self.read(index)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.read, range(self.shape[0]))


class IsVolume(ImageError):
    """A 2-D image was asked for. Whoever can use a volume instead finds it here, and need not open it again."""

    def __init__(self, volume: Volume) -> None:
        super().__init__(volume)
        self.volume = volume

    def __str__(self) -> str:
        return f"is a volume of {self.volume.extent}, but only 2-D images work here; save its slices as images"


def looks_like_volume(shape: tuple[int, ...]) -> bool:
    """Whether an array is far likelier to be (z, y, x) than an image with bands, which come last and are mostly few."""
    if len(shape) != 3:
        return False
    depth, height, width = shape
    has_square_bands = depth == height != width
    return min(shape) > 4 and 2 * width > min(depth, height) and not has_square_bands
