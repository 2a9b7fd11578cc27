"""Linear discriminant analysis for more features than images."""

from typing import Annotated

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from texframe import Between, DecisionRule, InputError
from texframe_builtin.classifiers.base import RuleClassifier

MAX_MATRIX_ROWS = 16_000  # 2 GB


class LDA(RuleClassifier):
    """Linear discriminant analysis: the nearest class mean, once the variation within classes is whitened away.

    Parameters
    ----------
    shrinkage : float or None
        How far the pooled covariance is drawn towards a multiple of the identity; by default Ledoit and Wolf's estimate.
    """

    def __init__(self, shrinkage: Annotated[float, Between(0, 1, above=True)] | None = None) -> None:
        self.shrinkage = shrinkage

    def learn(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> DecisionRule:
        rows, features = X.shape
        if min(rows, features) > MAX_MATRIX_ROWS:
            raise InputError(f"lda takes at most {MAX_MATRIX_ROWS:,} rows or features, not {rows:,} × {features:,}")
        sizes = np.bincount(y)
        means = np.add.reduceat(X, sizes.cumsum() - sizes) / sizes[:, None]
        residuals = means[y]
        residuals -= X
        # Both products have the covariance's eigenvalues, so the smaller one will do.
        scatter = (residuals @ residuals.T if rows < features else residuals.T @ residuals) / rows
        variance = scatter.trace() / features
        shrinkage = self.best_params_["shrinkage"] = self.shrinkage or _ledoit_wolf(residuals, scatter, variance)
        centre = means.mean(axis=0)
        weights = targets = (means - centre).T
        if shrinkage < 1 and variance > 0:
            ridge = variance * shrinkage / (1 - shrinkage)
            scatter[np.diag_indices_from(scatter)] += ridge
            factor = cho_factor(scatter.T, overwrite_a=True, check_finite=False)
            if rows < features:  # Woodbury's identity
                weights = (targets - residuals.T @ cho_solve(factor, residuals @ targets) / rows) / ridge
            else:
                weights = cho_solve(factor, targets)
        return DecisionRule("classes", -((means + centre) / 2 * weights.T).sum(axis=1), np.ascontiguousarray(weights.T))


def _ledoit_wolf(residuals: np.ndarray, scatter: np.ndarray, variance: float) -> float:
    """The covariance's sampling error, over its distance from a multiple of the identity."""
    rows, features = residuals.shape
    energy = np.vdot(scatter, scatter)
    error = (np.square(np.einsum("ij,ij->i", residuals, residuals)).mean() - energy) / rows
    distance = energy - features * variance**2
    return float(np.clip(error / distance, 1e-4, 1)) if distance > 0 else 1.0
