"""Rescaled and turned copies against Pillow, pixel for pixel."""

import platform

import numpy as np
import pytest
from PIL import Image

from texframe.data.samples import Sample
from texframe.features.copies import Copy

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")  # elsewhere, Pillow is built with fused multiply-adds
COPIES = [Copy(scale) for scale in (0.1, 0.5, 0.75, 1.004, 1.33, 4)] + [Copy(1, turn) for turn in (22.5, -45, 90, 180)]
SHAPES = [(83, 131), (128, 128), (260, 257), (301, 80), (5, 3)]
DEPTHS = {
    "8-bit": lambda levels: (levels % 200 + 30).astype(np.uint8),
    "every third level": lambda levels: (levels % 80 * 3 + 7).astype(np.uint8),
    "black and white": lambda levels: (levels % 2 * 255).astype(np.uint8),
    "flat": lambda levels: np.full(levels.shape, 9, np.uint8),
    "16-bit": lambda levels: levels.astype(np.uint16),
    "12 bits in 16": lambda levels: (levels % 4096 * 16).astype(np.uint16),
    "signed": lambda levels: levels.astype(np.int32) - 500_000,
    "floats": lambda levels: np.sqrt(levels),
}


def by_pillow(copy, plane, mask):
    inside = plane if mask is None else plane[mask]
    values = np.unique(inside).astype(float)
    low, extent = values[0], values[-1] - values[0]
    steps = min(2**22, round(extent / np.diff(values).min())) if extent else 1
    levels = np.rint((plane - low) * (steps / (extent or 1))).astype(np.float32)
    if mask is not None:
        levels[~mask] = round(levels[mask].mean())
    image, (height, width) = Image.fromarray(levels), (max(1, round(side * copy.scale)) for side in plane.shape)
    if copy.degrees:
        image = image.rotate(copy.degrees, Image.Resampling.BICUBIC)
    else:  # an axis at a time, since Pillow's versions differ in their order
        rows_first = image.height - height > max(0, 2 * (image.width - width))
        for size in [(image.width, height) if rows_first else (width, image.height), (width, height)]:
            image = image.resize(size, Image.Resampling.LANCZOS)
    moved = np.rint(image).clip(0, steps).astype(float) * (extent / steps) + low
    return (moved if plane.dtype.kind == "f" else np.rint(moved)).astype(plane.dtype)


@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize("copy", COPIES, ids=str)
def test_a_copy_has_pillows_pixels(copy, depth):
    rng = np.random.default_rng(0)
    for shape in SHAPES[:1] if copy.scale > 2 else SHAPES:
        plane = DEPTHS[depth](rng.integers(2**20, size=shape))
        for mask in (None, rng.random(shape) < 0.9):
            moved = copy.of(Sample([plane], mask)).planes[0]
            assert moved.dtype == plane.dtype
            if depth == "floats" and not IS_X86:  # a fused rounding in Pillow shows among so many levels
                level = max(np.diff(np.unique(plane if mask is None else plane[mask])).min(), np.ptp(plane) / 2**22)
                np.testing.assert_allclose(moved, by_pillow(copy, plane, mask), atol=1.01 * level)
            else:
                np.testing.assert_array_equal(moved, by_pillow(copy, plane, mask))


def test_bands_share_their_levels():
    pixels = np.random.default_rng(0).integers(100, 110, (90, 90, 2), np.uint8) * np.uint8([1, 2])
    dark, _ = Copy(1, 30).of(Sample(list(np.moveaxis(pixels, 2, 0)))).planes
    assert dark.max() > pixels[..., 0].max()  # the overshoot, which its own levels would have clipped


def test_a_turned_copy_leaves_out_its_corners():
    mask = Copy(1, 45).of(Sample([np.zeros((100, 100), np.uint8)])).mask
    assert not mask[[0, 0, -1, -1], [0, -1, 0, -1]].any()
    assert mask.mean() == pytest.approx(2 * np.sqrt(2) - 2, abs=0.01)
