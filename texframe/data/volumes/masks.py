"""Reads a volume's mask or label volume, and lays it on the volume's grid."""

from dataclasses import replace
from itertools import product

import numpy as np

from texframe.core.errors import ImageError
from texframe.data.masks import inside_of
from texframe.data.pixels import checked_pixels
from texframe.data.reader_contract import Decoded
from texframe.data.regions import Regions, regions_of
from texframe.data.sources import MaskFiles, Source, naming
from texframe.data.volumes.opening import open_volume, stacks_of
from texframe.data.volumes.orientation import in_standard_order
from texframe.data.voxels import Volume
from texframe.limits import check_whole_volume

MOST_OFFSET = 0.1  # of a voxel, between two grids that are the same but for rounding


def load_volume_mask(source: Source | MaskFiles, scan: Volume) -> np.ndarray:
    """True for the voxels inside, in standard order. ``scan`` is as it is stored. A 2-D mask holds for every frame."""
    if isinstance(source, MaskFiles):
        return np.logical_or.reduce([load_volume_mask(path, scan) for path in source.paths])
    with naming("mask", source):
        mask = open_volume(source, as_mask=True)
        if isinstance(mask, Volume):
            flat, shape = _as_image(_on_grid(mask, scan))
            return inside_of(flat).reshape(shape)
        if scan.affine is not None:
            raise ImageError(f"is a 2-D image, but its scan has {scan.extent}")
        inside = inside_of(checked_pixels(mask))
        if inside.shape != scan.shape[1:]:
            raise ImageError(f"is {inside.shape[1]}×{inside.shape[0]} pixels, but its volume has {scan.extent}")
        return np.broadcast_to(inside, scan.shape)


def load_label_volume(source: Source, scan: Volume | None = None) -> Regions:
    """With ``scan``, the values are on its grid and in standard order."""
    with naming("regions", source):
        labels = open_volume(source, as_mask=True)
        if not isinstance(labels, Volume):
            raise ImageError("is a 2-D image, where a label volume is needed")
        flat, shape = _as_image(labels if scan is None else _on_grid(labels, scan))
        regions = regions_of(flat)
        if not regions.labels:
            raise ImageError("no voxel is labelled")
        return regions._replace(values=regions.values.reshape(shape))


def _as_image(volume: Volume) -> tuple[Decoded, tuple[int, int, int]]:
    """The slices below each other, so that the rules for 2-D masks apply; and the volume's shape."""
    check_whole_volume(volume.voxels.shape)
    (voxels,) = stacks_of(volume, volume.shape[0] + 1)
    return checked_pixels(Decoded(voxels.reshape(-1, *voxels.shape[2:]))), voxels.shape[:3]


def _on_grid(mask: Volume, scan: Volume) -> Volume:
    """Where only one of the two says how it lies in space, both are taken to be stored alike."""
    if mask.affine is None or scan.affine is None:
        if mask.shape != scan.shape:
            advice = "; arrays are (z, y, x), so transpose it" if mask.shape == scan.shape[::-1] else ""
            raise ImageError(f"is on another grid than its scan: it has {mask.extent}, not {scan.extent}{advice}")
        return in_standard_order(replace(mask, affine=scan.affine))
    mask, scan = in_standard_order(mask), in_standard_order(replace(scan, voxels=np.broadcast_to(0, scan.shape)))
    if difference := _difference(mask, scan):
        raise ImageError(f"is on another grid than its scan: {difference}; resample it onto the scan")
    return mask


def _difference(mask: Volume, scan: Volume) -> str:
    """What tells two grids in standard order apart; empty if nothing does."""
    if mask.shape != scan.shape:
        return f"it has {mask.extent}, not {scan.extent}"
    ours, theirs = np.asarray(mask.affine), np.asarray(scan.affine)
    corners = np.array([(*corner, 1) for corner in product(*((0, length - 1) for length in scan.shape))]).T
    if np.abs(np.linalg.solve(theirs, ours @ corners) - corners).max() <= MOST_OFFSET:
        return ""
    spacings = np.array([mask.spacing, scan.spacing])
    if not np.allclose(spacings[0], spacings[1], rtol=1e-3):
        own, other = ("×".join(f"{step:.4g}" for step in spacing[::-1]) for spacing in spacings)
        return f"its voxels measure {own} mm, not {other}"
    if not np.allclose(ours[:3, :3] / spacings[0], theirs[:3, :3] / spacings[1], atol=1e-3):
        return "its axes point in other directions"
    return f"it lies {np.linalg.norm((ours - theirs) @ corners, axis=0).max():.3g} mm away"
