"""The check of a splitter."""

from typing import Any

import numpy as np

from texframe.core.registry import Registry
from texframe.features.pooling import assigned_parts
from texframe.features.tiles import Tile
from texframe.testing.common import check_behaviour, component_under_test, require


def check_splitter(splitter: Any, *, registry: Registry | None = None) -> None:
    """Check shapes, part ranges, tiling, determinism, thread safety, pickling and the spec's round trip.

    Parameters
    ----------
    splitter : str or Splitter
    registry : Registry, optional
    """
    shapes = [(101, 131), (240, 103), (128, 128)]

    def assign(each: Any, case: int) -> np.ndarray:
        return assigned_parts(each, Tile.whole(shapes[case]), shapes[case])

    with component_under_test("splitter", splitter, registry) as (component, registry):
        check_behaviour("splitter", component, registry, assign, len(shapes))
        whole, tile = assign(component, 0), Tile(40, 90, 17, 131)
        require(len(np.unique(whole)) == component.n_parts, "some of its n_parts parts get no pixels")
        require(
            np.array_equal(assigned_parts(component, tile, shapes[0]), whole[tile.area]),
            "a tile's parts differ from the whole's",
        )
