"""The sizes past which texframe refuses a job before it allocates anything."""

import math
from collections.abc import Sequence

from texframe.core.errors import ImageError, InputError

MAX_PIXELS = 1_000_000_000
MAX_BANDS = 256
MAX_VOXELS = 10**12
MAX_SLICE_PIXELS = MAX_PIXELS // 4  # a slab has four slices or more
MAX_INTERPOLATION = 64  # new slices for each of a scan's own
MAX_FEATURES = 2**20
MAX_PARTS = 10_000
MAX_IMAGE_VALUES = 2**26
MAX_TABLE_VALUES = 2**31
MAX_MODEL_BYTES = 2**31


def check_pixels(height: int, width: int, bands: int = 1) -> None:
    if height * width > MAX_PIXELS or height * width * bands > 4 * MAX_PIXELS:
        in_bands = f" in {bands} bands" if bands > 4 else ""
        raise ImageError(f"{width}×{height} pixels{in_bands} is over the limit of {MAX_PIXELS:,} pixels an image")


def check_volume(shape: Sequence[int]) -> None:
    """For one that is streamed, of shape (z, y, x) or (z, y, x, bands)."""
    depth, height, width, bands = (*shape, 1)[:4]
    if (
        depth * height * width > MAX_VOXELS
        or height * width * max(1, bands / 4) > MAX_SLICE_PIXELS
        or bands > MAX_BANDS
    ):
        raise ImageError(
            f"its shape {tuple(shape)} is over the limits of {MAX_VOXELS:,} voxels, "
            f"{MAX_SLICE_PIXELS:,} pixels a slice and {MAX_BANDS} bands"
        )


def check_whole_volume(shape: Sequence[int]) -> None:
    """For one that must be in memory all at once."""
    if math.prod(shape) > MAX_PIXELS:
        raise ImageError(
            f"{'×'.join(map(str, reversed(shape[:3])))} voxels is over the limit of {MAX_PIXELS:,} for a volume that "
            "is held whole, as masks and compressed scans are"
        )


def check_side(shape: Sequence[int], side: int) -> None:
    if min(shape) < side:
        raise ImageError(f"{shape[1]}×{shape[0]} pixels is smaller than the operator, which needs {side}×{side}")


def code_shape(shape: Sequence[int], margin: int) -> tuple[int, int]:
    """The height and width of an image's code maps, of which there must be some."""
    check_side(shape, 2 * margin + 1)
    return shape[0] - 2 * margin, shape[1] - 2 * margin


def check_features(name: object, features: int) -> None:
    if features > MAX_FEATURES:
        raise InputError(
            f"{name} has {features:,} histogram bins, too large for memory (the limit is {MAX_FEATURES:,}); "
            "use fewer points or radii, or a mapping such as riu2"
        )


def check_table(images: int, parts: int, features: int) -> None:
    if parts * features > MAX_IMAGE_VALUES or images * parts * features > MAX_TABLE_VALUES:
        raise InputError(
            f"{images:,} images × {parts:,} parts × {features:,} features is too large for memory (the limits are "
            f"{MAX_IMAGE_VALUES:,} values an image and {MAX_TABLE_VALUES:,} in all); use fewer parts or features"
        )
