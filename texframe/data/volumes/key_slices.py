"""Picks the slice that stands for a volume, in a report and for an operator that learns from 2-D samples."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from texframe.data.pixels import intersection
from texframe.data.samples import Form, Sample, load_sample
from texframe.data.sources import Mask, Source
from texframe.data.volumes.opening import open_volume
from texframe.data.volumes.slabs import MaskedVolume, Slab, Spacing
from texframe.data.voxels import IsVolume, Volume

SURROUNDINGS = 24  # pixels that are kept around a mask or a region
Margins = Callable[[Spacing | None], tuple[int, int, int]]


def load_key_sample(source: Source, mask: Mask, form: Form) -> Sample:
    """An image as it is, or a volume's key slice."""
    try:
        return load_sample(source, mask, form)
    except IsVolume as found:
        return key_slab(found.volume, mask, form).sample(0)


def key_slab(source: Source, mask: Mask, form: Form, margins: Margins = lambda _: (0, 0, 0)) -> Slab:
    """The middle slice, or the largest cut through a mask or region; with the margins that an operator needs."""
    stored = open_volume(source)
    assert isinstance(stored, Volume)
    volume = MaskedVolume(stored, mask)
    inside, length = intersection(volume.mask, volume.region), volume.volume.shape[0]
    depth, down, across = margins(volume.volume.spacing)
    key, area = length // 2, (slice(None), slice(None))
    if inside is not None:
        sizes = np.array([np.count_nonzero(each) for each in inside])
        largest = np.flatnonzero(sizes == sizes.max())
        key = largest[len(largest) // 2]
        area = _around(inside[key].any(axis=1), down), _around(inside[key].any(axis=0), across)
    depth += depth > 0  # so that rounding cannot leave too few slices, if they are then interpolated
    start = max(0, min(key - depth, length - 2 * depth - 1))
    stop, first, pieces = start + 2 * depth + 1, 0, []
    for (slab,) in volume.slabs([form]):
        if first + len(slab) > start:
            pieces.append(slab[max(0, start - first) : stop - first, *area])
        if (first := first + len(slab)) >= stop:
            break
    return reduce(Slab.followed_by, pieces or [slab[-1:]])  # a video may end before its header says


def _around(is_inside: np.ndarray, margin: int) -> slice:
    inside, room = np.flatnonzero(is_inside), SURROUNDINGS + 2 * margin
    return slice(max(0, inside[0] - room), inside[-1] + 1 + room) if len(inside) else slice(None)
