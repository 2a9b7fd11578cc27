"""Reduces an image to the few kilobytes by which its copies are recognised."""

from functools import cache

import numpy as np

from texframe.data.duplicates import kernels

SIDE: int = kernels.thumbnail.THUMBNAIL_SIDE
SIGNATURE_BYTES: int = kernels.landmarks.SIGNATURE_BYTES
DETAIL_UNIT: int = kernels.detail.DETAIL_UNIT
LEAST_PIXELS = 150  # fewer can agree by chance
BLOCK_PIXELS = 2**20
BLOCK_WIDTH = 2**12
KERNEL_TYPES = np.uint8, np.uint16, np.float32, np.float64


def signature(plane: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
    """`SIGNATURE_BYTES` bytes for `find_copies`, from a grey image of any real type. ``valid`` is False at gaps."""
    row = np.zeros(SIGNATURE_BYTES, np.uint8)
    height, width = plane.shape
    if min(height - 1, SIDE) * min(width - 1, SIDE) < LEAST_PIXELS:
        return row
    kernels.detail.write_detail(row, thumbnail(plane, valid), rows=width, columns=height)  # it is indexed [x, y]
    kernels.landmarks.write_landmarks(row)
    return row


def detail_of(row: np.ndarray) -> np.ndarray:
    """The whitened thumbnail with which a signature starts."""
    return row[: SIDE * SIDE].view(np.int8).reshape(SIDE, SIDE)


def thumbnail(plane: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
    """The image stretched to a square, indexed [x, y]: weighted means of valid pixels, and NaN where there are none."""
    if valid is None:
        return _resampled(plane)
    weights = _resampled(valid)
    return np.divide(_resampled(plane, valid), weights, out=np.full_like(weights, np.nan), where=weights > 0)


def _resampled(plane: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
    """Counts invalid pixels as 0. Works in blocks, so that conversions take little memory however large the image."""
    height, width = plane.shape
    sums, rows = np.zeros((SIDE, SIDE)), BLOCK_PIXELS // min(width, BLOCK_WIDTH)
    kernel_type = _kernel_type(plane.dtype)
    for top in range(0, height, rows):
        for left in range(0, width, BLOCK_WIDTH):
            window = np.s_[top : top + rows, left : left + BLOCK_WIDTH]
            block = plane[window] if valid is None else np.where(valid[window], plane[window], 0)
            kernels.thumbnail.add_block(sums, np.ascontiguousarray(block, kernel_type), top, left, height, width)
    return sums


@cache
def _kernel_type(dtype: np.dtype) -> type:
    return next((each for each in KERNEL_TYPES if np.can_cast(dtype, each)), np.float64)
