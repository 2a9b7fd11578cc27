"""Linear discriminant analysis for more features than images."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from texframe import Between, DecisionRule, InputError
from texframe_builtin.classifiers.base import RuleClassifier
from texframe_builtin.classifiers.tuning import choose

MAX_MATRIX_ROWS = 16_000  # 2 GB
# In order of preference. Ledoit and Wolf's formula shrinks too little for noisy histograms and for copies of one image.
SHRINKAGES = np.array([0.1, 0.03, 0.3, 0.7])
FOLDS = 3


class LDA(RuleClassifier):
    """Linear discriminant analysis: the nearest class mean, once the variation within classes is whitened away.

    Parameters
    ----------
    shrinkage : float or None
        How far the pooled covariance is drawn towards a multiple of the identity; by default cross-validated over
        0.03, 0.1, 0.3 and 0.7.
    random_state : int or None
        The seed of the folds; by default that of the run.
    """

    def __init__(
        self,
        shrinkage: Annotated[float, Between(1e-6, 1)] | None = None,
        random_state: Annotated[int, Between(0)] | None = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.random_state = random_state

    def learn(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> DecisionRule:
        if min(X.shape) > MAX_MATRIX_ROWS:
            raise InputError(f"lda takes at most {MAX_MATRIX_ROWS:,} rows or features, not {len(X):,} × {X.shape[1]:,}")
        if self.shrinkage is None:
            chosen = choose(
                SHRINKAGES, y, groups, self.random_state or 0, lambda rows: partial(_path, X, y, rows), FOLDS
            )
            self.best_params_["shrinkage"] = chosen or float(SHRINKAGES[0])
        return _Scatter(X, y).rule(self.shrinkage or self.best_params_["shrinkage"])


def _path(
    X: np.ndarray, y: np.ndarray, rows: np.ndarray, train: np.ndarray, test: np.ndarray, shrinkages: np.ndarray
) -> Iterator[np.ndarray]:
    scatter = _Scatter(X[rows[train]], y[rows[train]])
    for shrinkage in shrinkages:
        yield scatter.rule(shrinkage).scores(X[rows[test]]).argmax(axis=1)


class _Scatter:
    """The class means of rows sorted by class, and how the rows scatter around them."""

    def __init__(self, X: np.ndarray, y: np.ndarray) -> None:
        sizes = np.bincount(y)
        self.means = np.stack([rows.mean(axis=0) for rows in np.split(X, sizes.cumsum()[:-1])])
        self.residuals = residuals = self.means[y]
        residuals -= X
        # Both products have the covariance's eigenvalues, so the smaller one will do.
        self.is_wide = len(X) < X.shape[1]
        self.product = residuals @ residuals.T if self.is_wide else residuals.T @ residuals

    def rule(self, shrinkage: float) -> DecisionRule:
        centre, residuals = self.means.mean(axis=0), self.residuals
        weights = targets = (self.means - centre).T
        variance = self.product.trace() / len(centre)
        if shrinkage < 1 and variance > 1e-20 * np.square(targets).mean():
            ridge, matrix = variance * shrinkage / (1 - shrinkage), self.product.copy()
            matrix[np.diag_indices_from(matrix)] += ridge
            solve = partial(cho_solve, cho_factor(matrix.T, overwrite_a=True, check_finite=False), check_finite=False)
            # Woodbury's identity turns the one product's inverse into the other's.
            weights = (targets - residuals.T @ solve(residuals @ targets)) / ridge if self.is_wide else solve(targets)
            weights = weights * len(residuals)
        intercept = -((self.means + centre) / 2 * weights.T).sum(axis=1)
        return DecisionRule("classes", intercept, np.ascontiguousarray(weights.T))
