"""Median filters of any depth."""

from collections.abc import Collection

import numpy as np

from texframe_builtin.operators.compiled import kernel, new_array


def medians(stack: np.ndarray, sizes: Collection[int]) -> dict[int, np.ndarray]:
    """Each image's median in square windows of each odd size, with symmetric padding."""
    if not sizes:
        return {}
    widest, levels = max(sizes), None
    is_narrow = stack.dtype.kind == "u" and stack.itemsize <= 2
    fits_doubles = stack.itemsize <= (8 if stack.dtype.kind == "f" else 4)
    if is_narrow:
        keys = np.ascontiguousarray(stack, np.uint8 if stack.itemsize == 1 and widest**2 <= 255 else np.uint16)
    elif stack.dtype.kind == "i" and stack.itemsize <= 2:  # flipping the sign bit keeps the order
        lowest = np.iinfo(stack.dtype).min
        shifted = medians((stack ^ lowest).view(f"u{stack.itemsize}"), sizes)
        return {size: values.view(f"i{stack.itemsize}") ^ lowest for size, values in shifted.items()}
    elif widest <= kernel.WIDEST_NETWORK and fits_doubles and not np.isnan(stack.max()):
        keys = np.ascontiguousarray(stack, np.float64)
    else:  # a median commutes with any increasing function, so the ranks of the values will do
        levels, ranks = np.unique(stack, return_inverse=True)
        keys = np.ascontiguousarray(ranks.reshape(stack.shape), np.uint16 if len(levels) <= 2**16 else np.float64)
    flat = {size: new_array(keys.size, keys.dtype) for size in sizes}
    kernel.medians(keys, flat, int(keys.max()).bit_length() if widest > kernel.WIDEST_NETWORK else 0)
    filtered = {size: values[: keys.size].reshape(keys.shape) for size, values in flat.items()}
    if levels is None:
        return {size: values.astype(stack.dtype, copy=False) for size, values in filtered.items()}
    return {size: levels[values.astype(np.intp)] for size, values in filtered.items()}
