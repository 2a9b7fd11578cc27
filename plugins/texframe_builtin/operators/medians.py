"""Median filters of any depth, on the kernel's signed integer keys."""

from collections.abc import Collection

import numpy as np

from texframe_builtin.operators.rings import kernel

KEY_TYPES = [np.iinfo(key) for key in (np.int8, np.int16, np.int32)]


def medians(stack: np.ndarray, sizes: Collection[int]) -> dict[int, np.ndarray]:
    """Each image's median in square windows of each odd size, with symmetric padding."""
    if not sizes:
        return {}
    levels = None
    if stack.dtype.kind != "u" or stack.itemsize > 2:
        # A median commutes with any increasing function, so the ranks of the values will do.
        levels, ranks = np.unique(stack, return_inverse=True)
        stack = ranks.reshape(stack.shape)
    n_bits, pad = int(stack.max()).bit_length(), max(sizes) // 2
    key = next(key for key in KEY_TYPES if n_bits <= key.bits and max(sizes) ** 2 <= key.max)
    padded = np.pad(stack.astype(key.dtype, order="C") ^ key.min, [(0, 0), (pad, pad), (pad, pad)], mode="symmetric")
    (_, height, width), stride = stack.shape, padded.shape[2]
    filtered = {}
    for size in sizes:
        keys, corner = np.empty_like(padded), (pad - size // 2) * (stride + 1)
        out = keys.reshape(-1)[: keys.size - 2 * pad * (stride + 1)]
        kernel.median(out, padded.reshape(-1)[corner:], stride, size, key.min, n_bits)
        values = (keys[:, :height, :width] ^ key.min).view(f"u{keys.itemsize}")
        filtered[size] = values.astype(stack.dtype, copy=False) if levels is None else levels[values]
    return filtered
