"""One-against-rest linear support vector machines, solved by LIBLINEAR."""

from functools import partial
from typing import Annotated

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.svm import LinearSVC

from texframe import Between, DecisionRule
from texframe_builtin.classifiers.base import RuleClassifier, balancing_weights, padded_rows
from texframe_builtin.classifiers.tuning import Cost, Predict, choose_cost


class LinearSVM(RuleClassifier, BaseEstimator):
    """One-against-rest linear SVM (LIBLINEAR), in memory linear in the rows. Classes count equally.

    Parameters
    ----------
    C : float or None
        The cost of errors; by default cross-validated over eight values from 0.08 to 1259.
    random_state : int or None
        The seed of the folds; by default that of the run.
    """

    def __init__(self, C: Cost = None, random_state: Annotated[int, Between(0)] | None = None) -> None:
        self.C = C
        self.random_state = random_state

    def learn(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> DecisionRule:
        if self.C is None:
            self.best_params_["C"] = choose_cost(
                y, groups, self.random_state or 0, lambda rows: partial(_fold, X[rows], y[rows])
            )
        return _solve(X, y, self.C or self.best_params_["C"])


def _fold(X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> Predict:
    return lambda cost: _solve(X[train], y[train], cost).scores(X[test]).argmax(axis=1)


def _solve(X: np.ndarray, y: np.ndarray, cost: float) -> DecisionRule:
    # The primal solver: the dual one draws from a generator that all threads share, so its results would vary.
    svc = LinearSVC(C=cost, dual=False, random_state=0)
    rows, weights = padded_rows(y, balancing_weights(y)[y])
    with config_context(assume_finite=True, skip_parameter_validation=True):
        svc.fit(X[rows], y[rows], sample_weight=weights)
    signs = np.array([-1, 1]) if len(svc.coef_) == 1 else np.ones(len(svc.coef_))
    return DecisionRule("classes", signs * svc.intercept_, signs[:, None] * svc.coef_)
