"""Pools a dense map into a vector for each image or part."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from texframe.core.contracts import Splitter
from texframe.core.errors import InputError, blame
from texframe.features.dense_maps import DenseMap
from texframe.features.tiles import Tile
from texframe.runtime.threads import parallel_map

MAX_CACHED_TILES, MAX_CACHED_PIXELS = 32, 2**20


class Parts:
    """The regions of a splitter, or of whole images if it is None. Images of one size are assigned only once."""

    def __init__(self, splitter: Splitter | None) -> None:
        self.splitter, self.cache = splitter, dict[object, np.ndarray]()

    def of(self, tile: Tile, shape: tuple[int, int]) -> np.ndarray | None:
        if self.splitter is None:
            return None
        parts = self.cache.get((tile, shape))
        if parts is None:
            parts = assigned_parts(self.splitter, tile, shape)
            if len(self.cache) >= MAX_CACHED_TILES:
                self.cache.clear()
            if parts.size <= MAX_CACHED_PIXELS:
                self.cache[tile, shape] = parts
        return parts


class Pooling(NamedTuple):
    """One way to pool a map, and the zeros of shape (samples, parts, features) that take the result."""

    parts: Parts
    out: np.ndarray


def pool(dense: DenseMap, poolings: Sequence[Pooling]) -> list[np.ndarray]:
    """Compute each tile once, and pool it in every way. Returns, for each way, which parts have any pixels."""

    def sum_tile(tile: Tile, outs: Sequence[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        computed = dense.read(tile)
        return [
            (out, computed.sum_into(out, pooling.parts.of(tile, dense.shape)))
            for pooling, out in zip(poolings, outs, strict=True)
        ]

    tiles, outs = dense.tiles(), [pooling.out for pooling in poolings]
    if len(tiles) == 1:
        totals = sum_tile(tiles[0], outs)
    else:
        totals = [(out, np.zeros(out.shape[:2])) for out in outs]
        for pieces in parallel_map(lambda tile: sum_tile(tile, [np.zeros_like(out) for out in outs]), tiles):
            for (sums, weights), (more_sums, more_weights) in zip(totals, pieces, strict=True):
                sums += more_sums
                weights += more_weights
    for sums, weights in totals:
        dense.finish(sums, weights)
    return [weights > 0 for _, weights in totals]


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
