"""Turns a scan so that the order in which a file stores its voxels makes no difference."""

from itertools import permutations

import numpy as np

from texframe.core.errors import ImageError
from texframe.data.voxels import LazySlices, Volume
from texframe.limits import check_whole_volume

LEFT, BACK, HEAD = range(3)
# By the axis that crosses the slices: where z, y and x then point, as in a radiologist's views.
VIEWS = {
    HEAD: ((HEAD, 1), (BACK, 1), (LEFT, 1)),
    BACK: ((BACK, 1), (HEAD, -1), (LEFT, 1)),
    LEFT: ((LEFT, 1), (HEAD, -1), (BACK, 1)),
}
THICK = 1.45  # slices this much further apart than pixels were acquired that way, and stay the slices
DIGITS = 3  # formats round differently, which must not tip a choice


def in_standard_order(volume: Volume) -> Volume:
    """Axes are swapped and flipped to the nearest of the `VIEWS`, and nothing is resampled."""
    if volume.affine is None:
        return volume
    affine = np.array(volume.affine, float)
    if affine.shape != (4, 4) or not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
        raise ImageError("its orientation is damaged: it does not give three directions in space")
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    cosines = np.round(affine[:3, :3] / spacing, DIGITS)
    stored_axes = max(permutations(range(3)), key=lambda axes: np.abs(cosines[range(3), axes]).sum())
    pitches = spacing[list(stored_axes)]
    is_thick = round(pitches.max() / np.median(pitches), DIGITS) > THICK
    view = VIEWS[int(pitches.argmax()) if is_thick else HEAD]
    axes = [stored_axes[direction] for direction, _ in view]
    steps = [-1 if cosines[direction, stored_axes[direction]] * sign < 0 else 1 for direction, sign in view]
    for axis, step in zip(axes, steps, strict=True):
        if step < 0:
            affine[:, 3] += affine[:, axis] * (volume.shape[axis] - 1)
            affine[:, axis] *= -1
    return Volume(_turned(volume.voxels, axes, steps), tuple(spacing[axes].tolist()), affine[:, [*axes, 3]])


def _turned(voxels: np.ndarray | LazySlices, axes: list[int], steps: list[int]) -> np.ndarray | LazySlices:
    shape = (*(voxels.shape[axis] for axis in axes), *voxels.shape[3:])
    if not isinstance(voxels, np.ndarray):
        if axes[0] == 0:  # the slices stay the slices, so they can still be read one by one
            order = range(shape[0])[:: steps[0]]
            return LazySlices(shape, lambda at: voxels[order[at]].swapaxes(0, axes[1] - 1)[:: steps[1], :: steps[2]])
        check_whole_volume(shape)
        voxels = np.stack(list(voxels))
    return np.moveaxis(voxels, axes, range(3))[:: steps[0], :: steps[1], :: steps[2]]
