"""One-against-one support vector machines, solved by LIBSVM on a precomputed kernel."""

from itertools import combinations
from typing import Annotated, Literal

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.svm import SVC

from texframe import Between, DecisionRule, InputError, parallel_map
from texframe.distances import DISTANCES, similarities
from texframe_builtin.classifiers.base import RuleClassifier, balancing_weights, padded_rows
from texframe_builtin.classifiers.tuning import Cost, Predict, choose_cost

MAX_GRAM_ROWS = 6000  # 288 MB


class SVM(RuleClassifier, BaseEstimator):
    """One-against-one SVM (LIBSVM). Classes count equally, however many rows they have.

    Parameters
    ----------
    C : float or None
        The cost of errors; by default cross-validated over eight values from 0.08 to 1259.
    kernel : str
        rbf is exp(−gamma·squared distance), chi2 is exp(−gamma·chi-square distance), and intersection sums minima.
    gamma : float or None
        By default, one over the mean distance between training vectors.
    random_state : int or None
        The seed of the folds; by default that of the run.
    """

    def __init__(
        self,
        C: Cost = None,
        kernel: Literal["linear", "rbf", "chi2", "intersection"] = "linear",
        gamma: Annotated[float, Between(0, above=True)] | None = None,
        random_state: Annotated[int, Between(0)] | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.random_state = random_state

    def check_size(self, class_rows: np.ndarray, n_features: int) -> None:
        if self.kernel not in ("linear", "rbf") and (rows := np.sort(class_rows)[-2:].sum()) > MAX_GRAM_ROWS:
            raise InputError(
                f"svm:kernel={self.kernel} takes at most {MAX_GRAM_ROWS:,} rows from any two classes, not "
                f"{rows:,}; use fewer parts, or the linear or rbf kernel"
            )

    def learn(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> DecisionRule:
        gamma, cost = self.gamma or 1.0, self.C
        if self.gamma is None and self.kernel in DISTANCES:
            sample = X[:: -(-len(X) // 500)]
            gamma = self.best_params_["gamma"] = 1 / float(DISTANCES[self.kernel](sample, sample).mean() or 1)
        problem = _Problem(X, y, self.kernel, gamma)
        if cost is None:
            cost = choose_cost(y, groups, self.random_state or 0, lambda rows: problem.within(rows).fold)
            self.best_params_["C"] = cost
        rule = problem.solve(cost)[0]
        return _as_hyperplanes(rule) if self.kernel == "linear" else rule


class _Problem:
    """Rows sorted by class, with their kernel matrix if that is small enough."""

    def __init__(self, X: np.ndarray, y: np.ndarray, kernel: str, gamma: float, gram: np.ndarray | None = None) -> None:
        self.X, self.y, self.kernel, self.gamma = X, y, kernel, gamma
        self.gram = similarities(X, X, kernel, gamma) if gram is None and len(X) <= MAX_GRAM_ROWS else gram

    def within(self, rows: np.ndarray, y: np.ndarray | None = None) -> "_Problem":
        if len(rows) == len(self.y):
            return self
        gram = None if self.gram is None else self.gram[rows].take(rows, axis=1)
        return _Problem(self.X[rows], self.y[rows] if y is None else y, self.kernel, self.gamma, gram)

    def fold(self, train: np.ndarray, test: np.ndarray) -> Predict:
        """For rising costs."""
        predicted, is_final = np.empty(0), False

        def predict(cost: float) -> np.ndarray:
            nonlocal predicted, is_final
            if not is_final:
                predicted, is_final = self._held_out(train, test, cost)
            return predicted

        return predict

    def _held_out(self, train: np.ndarray, test: np.ndarray, cost: float) -> tuple[np.ndarray, bool]:
        """The fold's kernel matrix is cut out anew for each cost, which is quick, and keeping five is not small."""
        rule, support, is_final = self.within(train).solve(cost)
        if self.gram is None:
            return rule.scores(self.X[test]).argmax(axis=1), is_final
        return rule.pair_scores(self.gram[test].take(train[support], axis=1)).argmax(axis=1), is_final

    def solve(self, cost: float) -> tuple[DecisionRule, np.ndarray, bool]:
        """The rule, its support rows, and whether no weight is at its bound, so that no higher cost can change it."""
        bounds = cost * balancing_weights(self.y)
        weights, intercept = (
            self._all_pairs(bounds) if self.gram is not None or len(bounds) == 2 else self._by_pair(bounds)
        )
        support = np.flatnonzero(weights.any(axis=0))
        weights, classes = weights.take(support, axis=1), self.y[support]
        rule = DecisionRule("pairs", intercept, weights, self.X[support], classes, self.kernel, self.gamma)
        return rule, support, bool((weights.max(axis=0) < bounds[classes] * (1 - 1e-9)).all())

    def _all_pairs(self, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        classes, kernel = len(bounds), self.kernel if self.gram is None else "precomputed"
        # Unscaled features that overlap can keep LIBSVM busy for hours. Normalised ones need a few steps a row.
        steps = 100_000 + 200 * int(np.bincount(self.y).max())
        svc = SVC(kernel=kernel, gamma=self.gamma, max_iter=steps, random_state=0)
        rows, row_bounds = padded_rows(self.y, bounds[self.y])
        with config_context(assume_finite=True, skip_parameter_validation=True):
            svc.fit(self.X[rows] if self.gram is None else self.gram[rows][:, rows], self.y[rows], row_bounds)
        # LIBSVM leaves out each vector's own class from its column, and scikit-learn flips the signs for two classes.
        others = np.arange(classes - 1)[:, None]
        weights, intercept = np.zeros((classes, len(self.y))), np.zeros((classes, classes))
        weights[others + (others >= self.y[svc.support_]), svc.support_] = np.abs(svc.dual_coef_)
        intercept[np.triu_indices(classes, 1)] = svc.intercept_ * (-1 if classes == 2 else 1)
        return weights, intercept

    def _by_pair(self, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same solution, with only one pair's kernel matrix at a time."""
        weights, intercept = np.zeros((len(bounds), len(self.y))), np.zeros((len(bounds), len(bounds)))

        def solve_pair(pair: tuple[int, int]) -> None:
            rows = np.flatnonzero(np.isin(self.y, pair))
            own, offsets = self.within(rows, (self.y[rows] == pair[1]).astype(int))._all_pairs(bounds[list(pair)])
            weights[np.ix_(np.array(pair), rows)], intercept[pair] = own, offsets[0, 1]

        list(parallel_map(solve_pair, combinations(range(len(bounds)), 2)))
        return weights, intercept


def _as_hyperplanes(rule: DecisionRule) -> DecisionRule:
    """One weight vector for each pair, where that is smaller than the support vectors."""
    assert rule.weights is not None and rule.basis is not None
    first, second = np.triu_indices(rule.n_classes, 1)
    if len(first) > len(rule.basis):
        return rule
    members = [rule.basis_classes == own for own in range(rule.n_classes)]
    pulls = np.stack([rule.weights[:, own] @ rule.basis[own] for own in members])
    return DecisionRule("pairs", rule.intercept, pulls[first, second] - pulls[second, first])
