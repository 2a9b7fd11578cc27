"""scikit-learn's contract, around a fitted decision rule.

It is met without inheriting from scikit-learn, whose import would take most of a short run.
"""

from typing import Any, Self

import numpy as np

from texframe import Component, DecisionRule, InputError


class RuleClassifier(Component):
    """A classifier whose fitted state is a `DecisionRule`.

    Attributes
    ----------
    rule_ : DecisionRule
    best_params_ : dict
        The parameters that were chosen from the data.
    """

    def learn(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> DecisionRule:
        """The rows come in double precision, sorted by their classes, which are numbered from 0."""
        raise NotImplementedError

    def learn_as_given(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> DecisionRule:
        """Define it in place of `learn` to spare that copy: the rows are in any order, and may be single precision."""
        order = np.argsort(y, kind="stable") if (np.diff(y) < 0).any() else slice(None)
        return self.learn(np.ascontiguousarray(X[order], np.float64), y[order], groups[order])

    def check_size(self, class_rows: np.ndarray, n_features: int) -> None:
        """Refuse so many rows of each class, and features, if they are past a limit."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit. Rows of one group, such as the parts of an image, share a fold in any tuning."""
        self.validate()
        X, y = self._training_data(X, y, groups)
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("the training data has one class; classification needs two or more")
        self.check_size(np.bincount(y), X.shape[1])
        groups = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        self.best_params_: dict[str, float] = {}
        self.rule_ = self.learn_as_given(X, y, groups)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """A score for each class; with two classes, the lead of the second."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest score."""
        winners = self._scores(X).argmax(axis=1)
        return self.classes_[winners]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        from sklearn.metrics import accuracy_score

        return accuracy_score(y, self.predict(X), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def _training_data(self, X: Any, y: Any, groups: Any) -> tuple[np.ndarray, np.ndarray]:
        """What texframe itself passes needs no conversion. scikit-learn converts or refuses everything else."""
        is_table = type(X) is type(y) is np.ndarray and X.ndim == 2 and X.size and X.dtype in (np.float32, np.float64)
        is_ready = is_table and y.dtype.kind in "iu" and y.shape == X.shape[:1] and np.isfinite(X.sum(dtype=np.float64))
        if is_ready and (groups is None or len(groups) == len(y)):
            vars(self).pop("feature_names_in_", None)
            self.n_features_in_ = X.shape[1]
            return X, y
        from sklearn.utils.multiclass import check_classification_targets
        from sklearn.utils.validation import check_consistent_length, validate_data

        X, y = validate_data(self, X, y, dtype=np.float64, order="C")
        if y.dtype.kind not in "iu":
            check_classification_targets(y)
        check_consistent_length(y, groups)
        return X, y

    def _scores(self, X: Any) -> np.ndarray:
        from sklearn.utils.validation import check_is_fitted, validate_data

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
