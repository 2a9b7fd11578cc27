"""Reduces an image to the few kilobytes by which its copies are recognised."""

import numpy as np

from texframe.data.duplicates import kernels

SIDE: int = kernels.thumbnail.THUMBNAIL_SIDE
SIGNATURE_BYTES: int = kernels.landmarks.SIGNATURE_BYTES
DETAIL_UNIT: int = kernels.detail.DETAIL_UNIT
LEAST_PIXELS = 150  # fewer can agree by chance
BLOCK_PIXELS = 2**20
BLOCK_WIDTH = 2**12


def signature(plane: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
    """`SIGNATURE_BYTES` bytes for `find_copies`, from a grey image of any real type. ``valid`` is False at gaps."""
    row = np.zeros(SIGNATURE_BYTES, np.uint8)
    height, width = plane.shape
    if min(height - 1, SIDE) * min(width - 1, SIDE) < LEAST_PIXELS:
        return row
    kernels.detail.write_detail(row, thumbnail(plane, valid), width, height)
    kernels.landmarks.write_landmarks(row)
    return row


def thumbnail(plane: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
    """The image stretched to a square: a weighted mean of the valid pixels, and NaN where there are none."""
    height, width = plane.shape
    sums = np.zeros((SIDE, SIDE))
    weights = None if valid is None else np.zeros((SIDE, SIDE))
    rows = BLOCK_PIXELS // min(width, BLOCK_WIDTH)
    for top in range(0, height, rows):
        for left in range(0, width, BLOCK_WIDTH):
            window = np.s_[top : top + rows, left : left + BLOCK_WIDTH]
            block = plane[window]
            if valid is not None:
                block = np.where(valid[window], block, 0)
                kernels.thumbnail.add_block(
                    weights, np.ascontiguousarray(valid[window], np.uint8), top, left, height, width
                )
            block = np.ascontiguousarray(block, np.uint8 if block.dtype == np.uint8 else np.float64)
            kernels.thumbnail.add_block(sums, block, top, left, height, width)
    if weights is None:
        return sums
    return np.divide(sums, weights, out=np.full_like(sums, np.nan), where=weights > 0)
