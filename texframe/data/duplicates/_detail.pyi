import numpy as np

DETAIL_UNIT: int

def write_detail(signature: np.ndarray, thumbnail: np.ndarray, rows: int, columns: int) -> None: ...
