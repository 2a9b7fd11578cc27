"""What the copies of a volume are recognised by, gathered as its slabs go by."""

import hashlib
import math

import numpy as np

from texframe.data.samples import Sample
from texframe.data.volumes.slabs import Slab

MOST_ROWS = 1024


class CopyEvidence:
    """Digests of a volume, and its section along z or time through the middle row.

    A single slice would not do as the picture to compare: clips can share every frame, and differ in their motion.
    """

    def __init__(self, shape: tuple[int, int, int]) -> None:
        self._voxels, self._inside = hashlib.sha256(repr(shape).encode()), hashlib.sha256()
        self._step, self._slices = math.ceil(shape[0] / MOST_ROWS), 0
        self.area = 0  # the voxels that are described
        self._rows: list[np.ndarray] = []

    def add(self, slab: Slab) -> None:
        for plane in slab.planes:
            self._voxels.update(np.ascontiguousarray(plane).data)
        for inside in (slab.mask, slab.region):
            self._inside.update(b"all" if inside is None else np.packbits(inside).tobytes())
        first = -self._slices % self._step  # keeps the step even from one slab to the next
        self._rows.append(slab.planes[0][first :: self._step, slab.shape[1] // 2].copy())
        self.area += slab.areas().sum()
        self._slices += len(slab)

    @property
    def whole_digest(self) -> bytes:
        """Equal for identical voxels, whatever their masks."""
        return self._voxels.digest()[:16]

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(self.whole_digest + self._inside.digest()).digest()[:16]

    @property
    def section(self) -> Sample:
        rows = np.concatenate(self._rows)
        valid = np.isfinite(rows)
        return Sample([rows], None if valid.all() else valid)
