"""Tunes how the C library holds memory."""

from functools import cache

import numpy as np


@cache
def keep_freed_memory() -> None:
    """Spare each tile from faulting its working arrays in again, which costs a third more time.

    glibc hands freed memory back to the system until it has seen a block this large come and go.
    """
    np.empty(2**25 - 2**16, np.uint8)
