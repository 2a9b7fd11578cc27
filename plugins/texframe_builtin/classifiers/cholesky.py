"""Ridge equations, solved with NumPy alone.

SciPy's Cholesky solver holds the GIL, so folds could not share the cores, and its import takes a tenth of a short run.
"""

import numpy as np

BLOCK = 64


def solve_ridge(product: np.ndarray, ridge: float, targets: np.ndarray) -> np.ndarray:
    """The x of (product + ridge · I) x = targets. To spare a copy, ``product`` is changed and then restored."""
    diagonal = product.diagonal().copy()
    np.fill_diagonal(product, diagonal + ridge)
    try:
        lower = np.linalg.cholesky(product.T)  # it is symmetric, and LAPACK reads by columns
    finally:
        np.fill_diagonal(product, diagonal)
    # NumPy has no triangular solver, so the substitutions go block by block.
    solved, blocks = targets.copy(), [slice(start, start + BLOCK) for start in range(0, len(lower), BLOCK)]
    for rows in blocks:
        known = slice(rows.start)
        solved[rows] = np.linalg.solve(lower[rows, rows], solved[rows] - lower[rows, known] @ solved[known])
    for rows in reversed(blocks):
        known = slice(rows.stop, None)
        solved[rows] = np.linalg.solve(lower[rows, rows].T, solved[rows] - lower[known, rows].T @ solved[known])
    return solved
