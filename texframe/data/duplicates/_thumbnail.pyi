import numpy as np

THUMBNAIL_SIDE: int

def add_block(thumbnail: np.ndarray, block: np.ndarray, top: int, left: int, height: int, width: int) -> None: ...
