"""Streams a volume as slabs of a few slices, so that memory does not grow with its depth."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from texframe.core.errors import ImageError
from texframe.data.pixels import checked_pixels, intersection
from texframe.data.reader_contract import Decoded
from texframe.data.samples import Form, Sample, planes_of
from texframe.data.sources import Mask, Region
from texframe.data.volumes.masks import load_label_volume, load_volume_mask
from texframe.data.volumes.opening import checked_volume, stacks_of
from texframe.data.volumes.orientation import in_standard_order
from texframe.data.voxels import Volume

SLAB_VOXELS = 2**21
LEAST_DEPTH = 4  # or the slices that consecutive slabs share would outweigh the new ones
Spacing = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Slab:
    """Consecutive slices of a volume.

    Attributes
    ----------
    planes : sequence of ndarray of shape (z, y, x)
        As for a `Sample`. They still hold what lies outside the mask.
    mask : ndarray of bool or None
        The voxels that may be looked at; None for all.
    region : ndarray of bool or None
        The voxels to describe, along with their surroundings; None for all.
    spacing : (float, float, float) or None
        Along z, y and x, in millimetres, if it is known.
    """

    planes: Sequence[np.ndarray]
    mask: np.ndarray | None = None
    region: np.ndarray | None = None
    spacing: Spacing | None = None

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.planes[0].shape

    def __len__(self) -> int:
        return len(self.planes[0])

    def __getitem__(self, index: Any) -> "Slab":
        """Some of its voxels, by an index that keeps all three axes."""
        mask, region = (None if each is None else each[index] for each in (self.mask, self.region))
        return Slab([plane[index] for plane in self.planes], mask, region, self.spacing)

    def sample(self, at: int) -> Sample:
        """One slice, without a mask if that leaves nothing out."""
        mask = None if self.mask is None or self.mask[at].all() else self.mask[at]
        return Sample([plane[at] for plane in self.planes], mask)

    def areas(self) -> np.ndarray:
        """For each slice, the number of voxels to describe."""
        inside = intersection(self.mask, self.region)
        if inside is None:
            return np.full(len(self), math.prod(self.shape[1:]))
        return np.array([np.count_nonzero(each) for each in inside], int)

    def with_planes(self, planes: Sequence[int]) -> "Slab":
        return replace(self, planes=[self.planes[at] for at in planes])

    def followed_by(self, later: "Slab") -> "Slab":
        def joined(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
            if first is None and second is None:
                return None
            both = zip((first, second), (self, later), strict=True)
            return np.concatenate([np.ones(slab.shape, bool) if own is None else own for own, slab in both])

        planes = [np.concatenate(pair) for pair in zip(self.planes, later.planes, strict=True)]
        return Slab(planes, joined(self.mask, later.mask), joined(self.region, later.region), self.spacing)


def slab_depth(shape: tuple[int, int, int]) -> int:
    return max(LEAST_DEPTH, SLAB_VOXELS // (shape[1] * shape[2]))


class MaskedVolume:
    """A volume in standard order, with its mask and its region."""

    def __init__(self, stored: Volume, mask: Mask) -> None:
        stored, self.region = checked_volume(stored, "a volume"), None
        if isinstance(mask, Region):
            self.region, mask = load_label_volume(mask.label_volume, stored).values == mask.value, mask.mask
        self.mask = None if mask is None else load_volume_mask(mask, stored)
        if self.mask is not None and not self.mask.any():
            raise ImageError("its mask is empty")
        self.volume = in_standard_order(stored)

    def slabs(self, forms: Sequence[Form]) -> Iterator[list[Slab]]:
        """Each slab in every form. NaN, infinite and transparent voxels join what the mask leaves out."""
        if "grey" in forms and (stored := tuple(self.volume.voxels.shape))[3:] not in ((), (1,), (3,)):
            raise ImageError(
                f"its shape {stored} means (z, y, x) with {stored[3]} bands, which have no grey value; "
                "use `colour=channels` or `colour=opponent`"
            )
        depth, first = slab_depth(self.volume.shape), 0
        for voxels in stacks_of(self.volume, depth):
            shape, slices = voxels.shape[:3], slice(first, first + len(voxels))
            mask, region = (None if each is None else each[slices] for each in (self.mask, self.region))
            if any(each is not None and len(each) < len(voxels) for each in (mask, region)):
                raise ImageError("it has more frames than its header says, and than its mask has")
            # With the slices below each other, the steps for 2-D images apply.
            image = checked_pixels(Decoded(voxels.reshape(-1, *voxels.shape[2:])))
            if image.valid is not None and not image.valid.all():
                mask = intersection(mask, image.valid.reshape(shape))
            planes = ([plane.reshape(shape) for plane in planes_of(image.pixels, form)] for form in forms)
            yield [Slab(each, mask, region, self.volume.spacing) for each in planes]
            first = slices.stop
