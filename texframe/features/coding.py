"""Runs a pattern operator over a tile of an image, under a mask, and checks what it returns."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from texframe.core.contracts import PatternOperator
from texframe.core.errors import InputError, blame
from texframe.data.samples import Sample, blanked
from texframe.features.layout import Channels
from texframe.limits import code_shape
from texframe.runtime.kernels import load_kernel
from texframe.runtime.threads import parallel_map

TILE_WIDTH = 2048
KERNEL_TYPES = (np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.uint32))

_kernel = load_kernel("texframe.features._counting")

# glibc hands freed memory back to the system until it has seen a block this large come and go. Without this one,
# which is never touched, every tile pays a third more time to fault its working arrays in again.
np.empty(2**25 - 2**16, np.uint8)


class Tile(NamedTuple):
    """A rectangle of a code map."""

    top: int
    bottom: int
    left: int
    right: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def area(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


class Coder:
    """One operator on one image. Tile by tile, it gives what the operator would give for the image in one piece."""

    def __init__(self, operator: PatternOperator, sample: Sample, channels: Channels) -> None:
        self.operator, self.mask = operator, sample.mask
        self.margin, self.reach = operator.margin, operator.reach
        self.planes = {"image": sample.planes[channels.samples]}
        if channels.centre is not None:
            self.planes["centre"] = sample.planes[channels.centre]
        self.shape = code_shape(sample.shape, self.margin)

    def tiles(self) -> list[Tile]:
        height, width = self.shape
        if not self.operator.tileable or height * width <= self.operator.tile_pixels:
            return [Tile(0, height, 0, width)]
        least = 8 * self.reach  # or the overlap between tiles would outweigh them
        columns = spans(width, max(least, TILE_WIDTH))
        rows = spans(height, max(least, self.operator.tile_pixels // columns[0][1]))
        return [Tile(*down, *across) for down in rows for across in columns]

    def counted(self, tile: Tile) -> np.ndarray | None:
        """The pixels whose whole neighbourhood is inside the mask. Beyond the image's edge, nothing is outside it."""
        if self.mask is None:
            return None
        area, (rows, columns) = self._surroundings(tile)
        inside, extra = self.mask[area], self.reach - self.margin
        if extra:
            after = (tile.shape[0] + 2 * self.reach - len(inside), tile.shape[1] + 2 * self.reach - inside.shape[1])
            before = (extra - rows.start, extra - columns.start)
            padding = [(first, both - first) for first, both in zip(before, after, strict=True)]
            inside = np.pad(inside, padding, constant_values=True)
        return np.ascontiguousarray(_erode(inside, 2 * self.reach + 1))

    def sums(self, tile: Tile) -> np.ndarray:
        """The number of counted pixels in a tile, then the operator's sums over them."""
        area, crop = self._surroundings(tile)
        image, channels = self._cut(area)
        counted, shape = self.counted(tile), code_shape(image.shape, self.margin)
        pixels = math.prod(tile.shape) if counted is None else int(np.count_nonzero(counted))
        if shape != tile.shape:
            counted, within = np.zeros(shape, bool), True if counted is None else counted
            counted[crop] = within
        with blame(self.operator):
            return np.array([pixels, *map(_plain, self.operator.sums(image, counted, **channels))], object)

    def means(self) -> list[Any] | None:
        """The first pass, over the whole image."""
        return means_from(sum(parallel_map(self.sums, self.tiles()))) if self.operator.needs_means else None

    def codes(self, tile: Tile, means: list[Any] | None) -> list[np.ndarray]:
        area, crop = self._surroundings(tile)
        image, channels = self._cut(area)
        given = {} if means is None else {"means": means}
        return [codes[crop] for codes in checked_codes(self.operator, image, **channels, **given)]

    def _surroundings(self, tile: Tile) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
        """The area of the image that a tile depends on, and where the tile lies in that area's codes."""
        extra, span = self.reach - self.margin, self.reach + self.margin
        top, left = max(tile.top - extra, 0), max(tile.left - extra, 0)
        area = slice(top, tile.bottom + span), slice(left, tile.right + span)
        return area, (slice(tile.top - top, tile.bottom - top), slice(tile.left - left, tile.right - left))

    def _cut(self, area: tuple[slice, slice]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        mask = None if self.mask is None else self.mask[area]
        planes = {name: blanked(plane[area], mask) for name, plane in self.planes.items()}
        return planes.pop("image"), planes


def checked_codes(operator: PatternOperator, image: np.ndarray, **extras: Any) -> list[np.ndarray]:
    shape, histograms = (*image.shape[:-2], *code_shape(image.shape[-2:], operator.margin)), len(operator.bins)
    with blame(operator):
        maps = list(map(np.asarray, operator.codes(image, **extras)))
    if len(maps) != histograms or any(codes.shape != shape or codes.dtype.kind not in "bui" for codes in maps):
        found = ", ".join(f"{codes.dtype} {codes.shape}" for codes in maps[:4])
        raise InputError(
            f"{operator} must return a list of {histograms} integer code maps of shape {shape} for an image "
            f"of shape {image.shape}, but returned {len(maps)}: {found}"
        )
    return maps


def count_codes(
    operator: PatternOperator, out: np.ndarray, codes: np.ndarray, parts: np.ndarray | None, counted: np.ndarray | None
) -> None:
    """Add one map, or a stack of them, to ``out[image, part, code]``."""
    bins, codes = out.shape[2], codes if codes.ndim == 3 else codes[None]
    is_ready = codes.dtype in KERNEL_TYPES and codes.strides[2] == codes.itemsize and codes.flags.aligned
    if is_ready or (codes.min() >= 0 and codes.max() < bins):
        ready = codes if is_ready else np.ascontiguousarray(codes, np.min_scalar_type(bins - 1))
        if _kernel.count(out, ready, parts, None if counted is None else counted.view(np.uint8)):
            return
    raise InputError(f"{operator} returned codes from {codes.min()} to {codes.max()}, outside 0 to {bins - 1}")


def means_from(sums: Any) -> list[Any]:
    """In the operator's own number types, so that exact fractions stay exact."""
    pixels, *totals = sums
    return [total / max(pixels, 1) for total in totals]


def spans(length: int, longest: int) -> list[tuple[int, int]]:
    """Nearly equal pieces of a range."""
    pieces = -(-length // longest)
    return [(length * piece // pieces, length * (piece + 1) // pieces) for piece in range(pieces)]


def _plain(number: Any) -> Any:
    """NumPy's own integers could overflow when the tiles are added up."""
    return number.item() if isinstance(number, np.generic) else number


def _erode(inside: np.ndarray, side: int) -> np.ndarray:
    """True where a whole square is, by doubling the length that each entry stands for."""
    for step in _doublings(side):
        inside = inside[step:] & inside[:-step]
        inside = inside[:, step:] & inside[:, :-step]
    return inside


def _doublings(side: int) -> Iterator[int]:
    covered = 1
    while covered < side:
        step = min(covered, side - covered)
        covered += step
        yield step
