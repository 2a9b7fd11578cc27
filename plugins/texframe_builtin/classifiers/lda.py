"""Linear discriminant analysis for more features than images."""

import operator
from functools import partial, reduce
from typing import Annotated

import numpy as np

from texframe import Between, DecisionRule, InputError, parallel_map
from texframe_builtin.classifiers.base import RuleClassifier
from texframe_builtin.classifiers.cholesky import solve_ridge
from texframe_builtin.classifiers.tuning import Predict, choose

MAX_MATRIX_ROWS = 16_000  # 2 GB
# In order of preference. Ledoit and Wolf's formula shrinks too little for noisy histograms and for copies of one image.
SHRINKAGES = np.array([0.1, 0.03, 0.3, 0.7])
FOLDS = 3
CHUNK_ROWS = 1024
MAX_SPREAD_FEATURES = 2048  # each chunk in flight has a product of its own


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

    def check_size(self, class_rows: np.ndarray, n_features: int) -> None:
        if min(rows := class_rows.sum(), n_features) > MAX_MATRIX_ROWS:
            raise InputError(
                f"lda takes at most {MAX_MATRIX_ROWS:,} rows or features, not {rows:,} × {n_features:,}; "
                "use fewer features, or linear-svm"
            )

    def learn_as_given(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> DecisionRule:
        order = np.argsort(y, kind="stable")
        # Many bins are empty in every row. They get no weight, and would only make the equations larger.
        used = np.asarray(X.any(axis=0))
        if self.shrinkage is None:
            seed = self.random_state or 0
            chosen = choose(
                SHRINKAGES, y[order], groups[order], seed, lambda rows: partial(_fold, X, y, used, order[rows]), FOLDS
            )
            self.best_params_["shrinkage"] = chosen or float(SHRINKAGES[0])
        return _Scatter(X, y, used, order).rule(self.shrinkage or self.best_params_["shrinkage"])


def _fold(
    X: np.ndarray, y: np.ndarray, used: np.ndarray, rows: np.ndarray, train: np.ndarray, test: np.ndarray
) -> Predict:
    scatter = _Scatter(X, y, used, rows[train])
    return lambda shrinkage: scatter.rule(shrinkage).scores(X[rows[test]]).argmax(axis=1)


class _Scatter:
    """The class means of some rows, listed by class, and how they scatter around them. Many are read in chunks."""

    def __init__(self, X: np.ndarray, y: np.ndarray, used: np.ndarray, rows: np.ndarray) -> None:
        def chunks(positions: np.ndarray) -> list[np.ndarray]:
            return np.array_split(positions, -(-len(positions) // CHUNK_ROWS))

        def residuals(positions: np.ndarray) -> np.ndarray:
            found = self.means[y[positions]]
            found -= X[positions]
            return found if self.used.all() else found.compress(self.used, axis=1)

        def product(positions: np.ndarray) -> np.ndarray:
            return (found := residuals(positions)).T @ found

        by_class = np.split(rows, np.bincount(y[rows]).cumsum()[:-1])
        self.means = np.stack([sum(X[each].sum(0, np.float64) for each in chunks(own)) / len(own) for own in by_class])
        self.used = used
        # Both products have the covariance's eigenvalues, so the smaller one will do.
        self.n_rows, self.is_wide = len(rows), len(rows) < self.used.sum()
        if self.is_wide:
            self.residuals = residuals(rows)
            self.product = self.residuals @ self.residuals.T
        else:
            spread = parallel_map if self.used.sum() <= MAX_SPREAD_FEATURES else map
            self.product = reduce(operator.iadd, spread(product, chunks(rows)))

    def rule(self, shrinkage: float) -> DecisionRule:
        centre = self.means.mean(axis=0)
        weights = (self.means - centre).T
        variance = self.product.trace() / len(centre)
        if shrinkage < 1 and variance > 1e-20 * np.square(weights).mean():
            ridge, targets = variance * shrinkage / (1 - shrinkage), weights[self.used]
            solve = partial(solve_ridge, self.product, ridge)
            if self.is_wide:  # Woodbury's identity turns the one product's inverse into the other's
                weights[self.used] = (
                    (targets - self.residuals.T @ solve(self.residuals @ targets)) / ridge * self.n_rows
                )
            else:
                weights[self.used] = solve(targets) * self.n_rows
        intercept = -((self.means + centre) / 2 * weights.T).sum(axis=1)
        return DecisionRule("classes", intercept, np.ascontiguousarray(weights.T))
