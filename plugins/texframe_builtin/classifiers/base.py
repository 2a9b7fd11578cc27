"""scikit-learn's contract, around a fitted decision rule."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from texframe import DecisionRule, InputError, check_parameters


class RuleClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose fitted state is a `DecisionRule`.

    Attributes
    ----------
    rule_ : DecisionRule
    best_params_ : dict
        The parameters that were chosen from the data.
    """

    def learn(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> DecisionRule:
        """The rows come sorted by their classes, which are numbered from 0."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit. Rows of one group, such as the parts of an image, share a fold in any tuning."""
        check_parameters(self)
        X, y = validate_data(self, X, y, dtype=np.float64, order="C")
        if y.dtype.kind not in "iu":
            check_classification_targets(y)
        check_consistent_length(y, groups)
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("the training data has one class; classification needs two or more")
        groups = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        order = np.argsort(y, kind="stable") if (np.diff(y) < 0).any() else slice(None)
        self.best_params_: dict[str, float] = {}
        self.rule_ = self.learn(X[order], y[order], groups[order])
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """A score for each class; with two classes, the lead of the second."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest score."""
        winners = self._scores(X).argmax(axis=1)
        return self.classes_[winners]

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.rule_.scores(validate_data(self, X, dtype=np.float64, reset=False))


def balancing_weights(y: np.ndarray) -> np.ndarray:
    """A weight for each class that gives them all the same total; 1 where they are the same size."""
    sizes = np.bincount(y)
    return sizes.mean() / sizes


def padded_rows(y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray | slice, np.ndarray]:
    """The rows to give a solver, and their weights.

    With under two rows a class, scikit-learn warns that the labels look like measurements. Rows without weight, which
    its solvers drop, avoid that without a warnings filter for the whole process.
    """
    extra = 2 * (y.max() + 1) - len(y)
    if extra <= 0:
        return slice(None), weights
    return np.pad(np.arange(len(y)), (0, extra)), np.pad(weights, (0, extra))
