from numpy import ndarray

SPARE: int

def count(out: ndarray, codes: ndarray, parts: ndarray | None, counted: ndarray | None) -> bool: ...
