"""Interpolates thinner slices between those of a scan, as its slabs go by."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from texframe.core.errors import ImageError
from texframe.data.samples import blanked
from texframe.data.volumes.slabs import Slab, Spacing, slab_depth
from texframe.limits import MAX_INTERPOLATION


class SliceInterpolator:
    """Makes ``ratio`` slices for each old one, from the first on, by Catmull-Rom splines through four slices.

    A linear interpolation would leave the volume flatter along z than a scan with thin slices is. A new voxel is inside
    the mask if both its neighbours are. Where the slice beyond a neighbour is missing or outside, that neighbour stands
    in for it, so nothing outside the mask has any effect.
    """

    def __init__(self, spacing: Spacing, ratio: float) -> None:
        if ratio > MAX_INTERPOLATION:
            raise ImageError(
                f"its slices would each become {ratio:.3g}, which is over the limit of {MAX_INTERPOLATION}; "
                "correct its spacing, or have the operator ignore it"
            )
        self.step, self.spacing = 1 / Fraction(str(ratio)), (spacing[0] / ratio, *spacing[1:])
        self._held: Slab | None = None  # the old slices that are still needed
        self._position = Fraction(0)  # of the next new slice, among those

    def add(self, slab: Slab) -> Iterator[Slab]:
        """The new slices that can be made so far."""
        self._held = held = slab if self._held is None else self._held.followed_by(slab)
        yield from self._up_to(held, len(held) - 2)
        spent = max(0, math.floor(self._position) - 1)
        self._held, self._position = held[spent:], self._position - spent

    def finish(self) -> Iterator[Slab]:
        """The rest, up to the last old slice."""
        if self._held is not None:
            yield from self._up_to(self._held, len(self._held) - 1)

    def _up_to(self, held: Slab, last: int) -> Iterator[Slab]:
        depth = slab_depth(held.shape)
        while self._position <= last:
            count = min(depth, (last - self._position) // self.step + 1)
            positions = [self._position + at * self.step for at in range(count)]
            self._position += count * self.step
            planes = [np.stack([_between(plane, held.mask, at) for at in positions]) for plane in held.planes]
            below, above, nearest = np.array([(math.floor(at), math.ceil(at), _nearest(at)) for at in positions]).T
            mask = None if held.mask is None else held.mask[below] & held.mask[above]
            yield Slab(planes, mask, None if held.region is None else held.region[nearest], self.spacing)


def _nearest(position: Fraction) -> int:
    return math.floor(position + Fraction(1, 2))


def _between(plane: np.ndarray, mask: np.ndarray | None, position: Fraction) -> np.ndarray:
    below, t = math.floor(position), float(position % 1)

    def values(at: int) -> np.ndarray:
        return blanked(plane[at], None if mask is None else mask[at]).astype(np.float64)

    def slope_to(outer: int, inner: np.ndarray) -> np.ndarray | float:
        if not 0 <= outer < len(plane):
            return 0
        return values(outer) - inner if mask is None else (values(outer) - inner) * mask[outer]

    near = values(below)
    if not t:
        return near
    far = values(below + 1)
    # As differences, so that a flat stretch stays exactly flat.
    bend = (1 - t) * slope_to(below - 1, near) + t * slope_to(below + 2, far)
    return near + ((far - near) * (t * (1 + 3 * t - 2 * t * t) / 2) - bend * (t * (1 - t) / 2))
