from numpy import ndarray

BINS: int
BLOCK: int

def fill_block(
    out: ndarray, binned: ndarray, order: ndarray, starts: ndarray, entropy: ndarray, first: int
) -> None: ...
