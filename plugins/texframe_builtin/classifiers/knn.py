"""Nearest neighbours."""

from typing import Annotated, Literal

import numpy as np

from texframe import Between, DecisionRule
from texframe_builtin.classifiers.base import RuleClassifier


class KNN(RuleClassifier):
    """Nearest neighbours. With norm l1, the defaults are the classifier of most published LBP figures.

    Parameters
    ----------
    k : int
        How many neighbours vote; all rows, if there are fewer. A tie goes to the class with the nearest one.
    distance : str
        chi2 is Σ (a − b)² / (|a| + |b|).
    """

    def __init__(
        self, k: Annotated[int, Between(1, 1000)] = 1, distance: Literal["chi2", "euclidean"] = "chi2"
    ) -> None:
        self.k = k
        self.distance = distance

    def learn(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> DecisionRule:
        kernel = "chi2" if self.distance == "chi2" else "rbf"
        return DecisionRule(
            "neighbours", np.zeros(y.max() + 1), None, X.copy(), y, kernel, neighbours=min(self.k, len(y))
        )
