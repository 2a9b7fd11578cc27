import numpy as np

SIGNATURE_BYTES: int

def write_landmarks(row: np.ndarray) -> None: ...
