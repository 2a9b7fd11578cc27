"""The dense map of a pattern operator: a code for each pixel and histogram."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from texframe.core.errors import InputError, blame
from texframe.core.memo import Memo
from texframe.data.samples import Sample, blanked
from texframe.features.counting import SPARE, count_codes
from texframe.features.dense_maps import DenseMap, MapTile
from texframe.features.tiles import Tile, cut_into_tiles, spans
from texframe.limits import code_shape
from texframe.runtime.threads import parallel_map

if TYPE_CHECKING:
    from texframe.features.patterns import PatternOperator

# Wide tiles are quicker to copy, but low ones waste more on their overlap. So a tile is narrowed until it is so many
# reaches tall, or down to this width.
TILE_REACHES, TILE_WIDTH = 32, 1024
DEEP_TILE_PIXELS = 360_000  # at more than 16 bits, whose copies would fill the cache
Area = tuple[slice, slice]


@dataclass
class CodeTile(MapTile):
    operator: PatternOperator
    maps: list[np.ndarray]  # for each histogram; with an axis in front if the samples were coded as a stack
    counted: np.ndarray | None  # None where every pixel counts

    def sum_into(self, sums: np.ndarray, regions: np.ndarray | None) -> np.ndarray:
        start, sizes = 0, self.operator.bins
        for codes, bins in zip(self.maps, sizes, strict=True):
            if not count_codes(sums[:, :, start : start + bins], codes, regions, self.counted):
                raise InputError(
                    f"{self.operator} returned codes from {codes.min()} to {codes.max()}, outside 0 to {bins - 1}"
                )
            start += bins
        if regions is not None:
            return sums[:, :, : sizes[0]].sum(axis=2, dtype=sums.dtype)
        pixels = math.prod(self.maps[0].shape[-2:]) if self.counted is None else np.count_nonzero(self.counted)
        return np.full(sums.shape[:2], pixels, sums.dtype)

    def marks(self, feature: int) -> np.ndarray:
        histogram, code = self.operator.locate(feature)
        has_code = self.maps[histogram].reshape(-1, *self.maps[histogram].shape[-2:])[0] == code
        return has_code if self.counted is None else has_code & self.counted


class CodeMap(DenseMap):
    """Tile by tile, it gives the codes that the operator would give for the image in one piece.

    A tile is coded from the pixels within the operator's reach of it. Statistics of the image come from a first pass
    over all the tiles. Under a mask, the operator sees zeros outside, and no code that looks at one of them counts.
    """

    def __init__(self, operator: PatternOperator, samples: Sequence[Sample]) -> None:
        self.operator, self.samples, self.mask = operator, samples, samples[0].mask
        self.margin, self.reach = operator.margin, operator.reach
        self.shape = code_shape(samples[0].shape, self.margin)
        self.whole, self._shared_by_tiles = Tile.whole(self.shape), Memo(2)

    def tiles(self) -> list[Tile]:
        tiles = self._cut_up()
        if len(tiles) > 1:
            self.means()  # now, while the first pass can still have all the threads
        return tiles

    def _cut_up(self) -> list[Tile]:
        pixels = self.operator.tile_pixels
        if self.samples[0].planes[0].itemsize > 2:
            pixels = min(pixels, DEEP_TILE_PIXELS)
        if len(self.samples) > 1 or not self.operator.tileable or math.prod(self.shape) <= pixels:
            return [self.whole]
        least = 8 * self.reach  # or the overlap between tiles would outweigh them
        widest = max(least, TILE_WIDTH, pixels // (TILE_REACHES * max(self.reach, 1)))
        tallest = max(least, pixels // spans(self.shape[1], widest)[0][1])
        return cut_into_tiles(self.shape, tallest, widest)

    def read(self, tile: Tile, *, local: bool = False) -> CodeTile:
        counted = self.counted(tile)
        if tile == self.whole and self.operator.takes_stacks and (counted is None or self.operator.takes_shared_mask):
            maps = self._stack_codes(counted)
        elif self.operator.tileable:
            maps = self.codes(tile, self.means([tile] if local else None))
        else:
            whole = self._shared_by_tiles.get("codes", lambda: self.codes(self.whole, self.means()))
            maps = [codes[tile.area] for codes in whole]
        return CodeTile(self.operator, maps, counted)

    def sum_locally(self, tiles: Sequence[Tile], sums: np.ndarray, regions: np.ndarray) -> np.ndarray:
        """Small tiles would spend most of their time in Python, so neighbours that are alike are coded as a stack."""
        weights, done = [], 0
        for crop, alike in groupby(tiles, self._crop_in_stack):
            run = list(alike)
            own, done = sums[done : done + len(run)], done + len(run)
            if crop is None:
                weights.append(super().sum_locally(run, own, regions))
            else:
                weights.append(self._read_stack(run).sum_into(own, regions))
        return np.concatenate(weights)

    def _crop_in_stack(self, tile: Tile) -> tuple[Area, tuple[int, int]] | None:
        """Where a tile lies in its surroundings, and their shape; None if it must be coded alone."""
        operator, (area, crop) = self.operator, self._surroundings(tile)
        around = self.samples[0].crop(area)
        can_stack = operator.tileable and operator.takes_stacks and operator.takes_shared_mask
        return (crop, around.shape) if can_stack and (around.mask is None or around.mask.all()) else None

    def _read_stack(self, tiles: Sequence[Tile]) -> CodeTile:
        areas, (crop, *_) = zip(*map(self._surroundings, tiles), strict=True)
        stack = CodeMap(self.operator, [Sample(self.samples[0].crop(area).planes) for area in areas])
        maps = stack._stack_codes(_only_within(crop, stack.shape, None))
        return CodeTile(self.operator, [codes[:, *crop] for codes in maps], None)

    def finish(self, sums: np.ndarray, weights: np.ndarray) -> None:
        """Counts stay counts until they are normalised."""

    def codes(self, tile: Tile, means: list[Any] | None) -> list[np.ndarray]:
        area, crop = self._surroundings(tile)
        image, arguments = self._cut(area)
        if means is not None:
            arguments["means"] = means
        with blame(self.operator):
            maps = self._checked(self.operator.codes(image, **arguments), image.shape)
        return [codes[crop] for codes in maps]

    def counted(self, tile: Tile) -> np.ndarray | None:
        """The pixels whose whole neighbourhood is inside the mask. Beyond the image's edge, nothing is outside it."""
        if self.mask is None:
            return None
        area, (rows, columns) = self._surroundings(tile)
        inside, extra = self.mask[area], self.reach - self.margin
        if inside.all():
            return np.ones(tile.shape, bool)
        if extra:
            after = (tile.shape[0] + 2 * self.reach - len(inside), tile.shape[1] + 2 * self.reach - inside.shape[1])
            before = (extra - rows.start, extra - columns.start)
            padding = [(first, both - first) for first, both in zip(before, after, strict=True)]
            inside = np.pad(inside, padding, constant_values=True)
        return np.ascontiguousarray(_erode(inside, 2 * self.reach + 1))

    def means(self, tiles: Sequence[Tile] | None = None) -> list[Any] | None:
        """The first pass, over these tiles or all. In the operator's own number types, so fractions stay exact."""
        if not self.operator.needs_means:
            return None
        if tiles is None:
            return self._shared_by_tiles.get("means", lambda: self.means(self._cut_up()))
        pixels, *totals = map(sum, zip(*parallel_map(self._sums, tiles), strict=True))
        return [total / max(pixels, 1) for total in totals]

    def _sums(self, tile: Tile) -> list[Any]:
        """The number of counted pixels in a tile, then the operator's sums over them."""
        area, crop = self._surroundings(tile)
        image, arguments = self._cut(area)
        counted, shape = self.counted(tile), code_shape(image.shape, self.margin)
        pixels = math.prod(tile.shape) if counted is None else int(np.count_nonzero(counted))
        counted = _only_within(crop, shape, counted)
        with blame(self.operator):
            return [pixels, *map(_plain, self.operator.sums(image, counted, **arguments))]

    def _stack_codes(self, counted: np.ndarray | None) -> list[np.ndarray]:
        bands = range(len(self.samples[0].planes))
        stacks: list[Any] = [[sample.planes[band] for sample in self.samples] for band in bands]
        if self.mask is not None or not self.operator.takes_lists:
            stacks = [blanked(_stacked(planes), self.mask) for planes in stacks]
        arguments = {} if counted is None else {"counted": counted}
        with blame(self.operator):
            maps = self.operator.stack_codes(*stacks, **arguments)
            return self._checked(maps, (len(self.samples), *self.samples[0].shape))

    def _checked(self, returned: Sequence[np.ndarray], image_shape: tuple[int, ...]) -> list[np.ndarray]:
        shape = (*image_shape[:-2], *code_shape(image_shape[-2:], self.margin))
        maps, histograms = list(map(np.asarray, returned)), len(self.operator.bins)
        if len(maps) != histograms or any(codes.shape != shape or codes.dtype.kind not in "bui" for codes in maps):
            found = ", ".join(f"{codes.dtype} {codes.shape}" for codes in maps[:4])
            raise InputError(
                f"{self.operator} must return a list of {histograms} integer code maps of shape {shape} for an image "
                f"of shape {image_shape}, but returned {len(maps)}: {found}"
            )
        return maps

    def _surroundings(self, tile: Tile) -> tuple[Area, Area]:
        """The area of the image that a tile depends on, and where the tile lies in that area's codes."""
        extra, span = self.reach - self.margin, self.reach + self.margin
        top, left = max(tile.top - extra, 0), max(tile.left - extra, 0)
        area = slice(top, tile.bottom + span), slice(left, tile.right + span)
        return area, (slice(tile.top - top, tile.bottom - top), slice(tile.left - left, tile.right - left))

    def _cut(self, area: Area) -> tuple[np.ndarray, dict[str, Any]]:
        """An area of the image, and of the centre's band if there is one, as the operator's arguments."""
        planes, mask = self.samples[0].crop(area)
        image, *centre = (blanked(plane, mask) for plane in planes)
        return image, {"centre": centre[0]} if centre else {}


def _only_within(crop: Area, shape: tuple[int, int], counted: np.ndarray | None) -> np.ndarray | None:
    """A tile's counted pixels among the codes of its surroundings, which may have some that belong to other tiles."""
    if shape == tuple(span.stop - span.start for span in crop):
        return counted
    placed = np.zeros(shape, bool)
    placed[crop] = True if counted is None else counted
    return placed


def _stacked(planes: Sequence[np.ndarray]) -> np.ndarray:
    if len(planes) == 1:
        return planes[0][None]
    # NumPy's own ways to stack hand over the GIL for every image.
    spare = bytes(SPARE * planes[0].itemsize)  # which saves the kernels a copy
    joined = b"".join([*map(np.ascontiguousarray, planes), spare])  # type: ignore[list-item]
    return np.frombuffer(joined, planes[0].dtype)[:-SPARE].reshape(-1, *planes[0].shape)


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
