"""Median filters of any depth, on the kernel's signed integer keys."""

from collections.abc import Iterable

import numpy as np

from texframe_builtin.operators.rings import kernel


def medians(image: np.ndarray, sizes: Iterable[int]) -> dict[int, np.ndarray]:
    """The image's median in square windows of each odd size, with symmetric padding."""
    sizes = set(sizes)
    levels = None
    if image.dtype.kind != "u" or image.itemsize > 2:
        # A median commutes with any increasing function, so the ranks of the values will do.
        levels, ranks = np.unique(image, return_inverse=True)
        image = ranks.reshape(image.shape)
    n_bits = int(image.max()).bit_length()
    key_type = next(
        key for key in ("i1", "i2", "i4") if n_bits <= 8 * int(key[1]) and max(sizes) ** 2 <= np.iinfo(key).max
    )
    lowest = np.iinfo(key_type).min
    pad = max(sizes) // 2
    padded = np.pad(image.astype(key_type) ^ lowest, pad, mode="symmetric")
    (height, width), stride = image.shape, padded.shape[1]
    filtered = {}
    for size in sizes:
        keys = np.empty((height, stride), key_type)
        corner = (pad - size // 2) * (stride + 1)
        kernel.median(
            keys.reshape(-1)[: keys.size - 2 * pad], padded.reshape(-1)[corner:], stride, size, lowest, n_bits
        )
        values = (keys[:, :width] ^ lowest).view(f"u{keys.itemsize}")
        filtered[size] = values.astype(image.dtype, copy=False) if levels is None else levels[values]
    return filtered
