import numpy as np

ORIENTATION_BITS: tuple[int, int, int]

class LandmarkIndex:
    def __init__(self, signatures: np.ndarray, order: np.ndarray, indexed: int) -> None: ...
    def candidates(self, first: int, last: int) -> np.ndarray: ...
