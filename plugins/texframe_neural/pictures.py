"""Turns a sample into what a network sees: three planes from 0 to 1, of a given size."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from texframe import Sample
from texframe_neural.levels import Levels

STRIP_PIXELS = 2**18
LEAST_COVERAGE = 0.25  # of a resized pixel by the mask, for its value to be trusted
LEAST_CELL_SHARE = 0.5
MAX_REFLECTIONS = 6


class Picture(NamedTuple):
    planes: np.ndarray  # of shape (3, height, width)
    known: np.ndarray | None  # the pixels that come from inside the mask; None for all

    def turned(self, quarters: int) -> "Picture":
        return Picture(
            np.rot90(self.planes, quarters, (1, 2)), None if self.known is None else np.rot90(self.known, quarters)
        )

    def known_cells(self, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
        """Which cells are mostly known, row by row; and for each cell of the grid, the nearest one among those."""
        if self.known is None:
            return np.ones(rows * columns, bool), np.arange(rows * columns).reshape(rows, columns)
        shares = self.known.reshape(rows, len(self.known) // rows, columns, -1).mean(axis=(1, 3))
        chosen = shares >= LEAST_CELL_SHARE * shares.max()
        return chosen.ravel(), (chosen.cumsum() - 1).reshape(rows, columns)[*_nearest(chosen)]


def picture_of(sample: Sample, levels: Levels, shape: tuple[int, int]) -> Picture:
    """Nothing outside the sample's mask has any part in it."""
    distinct = sample.planes[:1] if sample.mask is None and sample.is_grey() else sample.planes
    planes, known = np.stack([_resized(plane, sample.mask, levels, shape) for plane in distinct]), None
    if sample.mask is not None:
        coverage = mask_coverage(sample.mask, shape)
        known = coverage >= LEAST_COVERAGE * coverage.max()
        planes[:, known] /= coverage[known]
        _fill_by_reflection(planes, known)
    return Picture(np.broadcast_to(planes.clip(0, 1), (3, *shape)), known)


def mask_coverage(mask: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return _resized(mask, None, Levels(0, 1), shape)


def _resized(plane: np.ndarray, mask: np.ndarray | None, levels: Levels, shape: tuple[int, int]) -> np.ndarray:
    """Strips are narrowed first, so that a large image is never held as floats. Outside the mask it counts as 0."""
    step, strips = max(1, STRIP_PIXELS // plane.shape[1]), []
    for top in range(0, len(plane), step):
        strip = levels.apply(plane[top : top + step])
        if mask is not None:
            strip[~mask[top : top + step]] = 0
        strips.append(_bicubic(strip, len(strip), shape[1]))
    return _bicubic(np.vstack(strips), *shape)


def _bicubic(values: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.asarray(Image.fromarray(values).resize((width, height), Image.Resampling.BICUBIC))


def _fill_by_reflection(picture: np.ndarray, known: np.ndarray) -> None:
    """Continue the texture past the mask's edge: on a flat background, a convolution would describe that edge.

    Each unknown pixel is mirrored in the nearest known one. If that leads to a known pixel it takes that value, so
    every round about triples the known width. What is left in the end gets the mean colour.
    """
    known, last = known.copy(), np.array(known.shape)[:, None] - 1
    picture[:, ~known] = picture[:, known].mean(axis=1, keepdims=True)
    for _ in range(MAX_REFLECTIONS):
        if known.all():
            break
        nearest = _nearest(known)
        targets = np.array(np.nonzero(~known))
        sources = (2 * nearest[:, *targets] - targets).clip(0, last)
        usable = known[*sources]
        picture[:, *targets[:, usable]] = picture[:, *sources[:, usable]]
        known[*targets[:, usable]] = True


def _nearest(chosen: np.ndarray) -> np.ndarray:
    """For each position, the row and the column of the nearest chosen one."""
    from scipy.ndimage import distance_transform_edt

    return distance_transform_edt(~chosen, return_distances=False, return_indices=True)
