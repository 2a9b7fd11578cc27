"""The build of the operators' kernels that suits this processor, and the arrays that they take."""

from typing import TYPE_CHECKING, Any

import numpy as np

from texframe import load_kernel

if TYPE_CHECKING:
    from texframe_builtin.operators import _patterns as kernel
else:
    kernel = load_kernel("texframe_builtin.operators._patterns")

BYTES, SHORTS, DOUBLES = np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.float64)
Stack = np.ndarray | list[np.ndarray]  # planes of one size and type


def new_array(length: int, dtype: Any) -> np.ndarray:
    """Followed by zeros, which a kernel's last vector may read or overwrite."""
    array = np.empty(length + kernel.SPARE, dtype)
    array[length:] = 0
    return array


def copied(stack: Stack, dtype: Any) -> np.ndarray:
    """A copy at the front of a `new_array`."""
    size = len(stack) * stack[0].size
    copy = new_array(size, dtype)[:size].reshape(len(stack), *stack[0].shape)
    copy[...] = stack
    return copy


def with_room(pixels: np.ndarray, dtype: Any) -> np.ndarray:
    """Flat, for a kernel to read. Pixels that are the front of an array with spare items already need no copy."""
    whole = pixels.base
    if isinstance(whole, np.ndarray) and whole.shape == (pixels.size + kernel.SPARE,):
        is_alike = whole.dtype == pixels.dtype == dtype and whole.flags.c_contiguous and pixels.flags.c_contiguous
        if is_alike and not np.may_share_memory(pixels, whole[pixels.size :]):
            return whole
    return copied(pixels, dtype).base  # type: ignore[return-value]
