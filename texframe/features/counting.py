"""Counts a map of integers by region and under a mask."""

from typing import TYPE_CHECKING

import numpy as np

from texframe.runtime.kernels import load_kernel

KERNEL_TYPES = (np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.uint32))

if TYPE_CHECKING:
    from texframe.features import _counting as _kernel
else:
    _kernel = load_kernel("texframe.features._counting")

SPARE = _kernel.SPARE  # items after an array's end, which a kernel's last vector may read


def count_codes(counts: np.ndarray, codes: np.ndarray, regions: np.ndarray | None, counted: np.ndarray | None) -> bool:
    """Add one map, or a stack of them, to ``counts[sample, region, code]``. False if a code is out of range."""
    bins, codes = counts.shape[2], codes if codes.ndim == 3 else codes[None]
    if not (codes.dtype in KERNEL_TYPES and codes.strides[2] == codes.itemsize and codes.flags.aligned):
        if codes.min() < 0 or codes.max() >= bins:
            return False
        codes = np.ascontiguousarray(codes, np.min_scalar_type(bins - 1))
    return _kernel.count(counts, codes, regions, None if counted is None else counted.view(np.uint8))
