"""What the selectors share: the number of features, the objective, and scikit-learn's contract."""

from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from texframe import Between, InputError, Like, check_parameters
from texframe_builtin.selectors.information import Objective, equal_width_bins, objective_of

MAX_VARYING = 30_000  # their matrix takes 3.6 GB
Features = (
    Annotated[int, Between(1)]
    | Annotated[str, Like(r"(?=.*[1-9])(100|\d{1,2}(\.\d+)?)%", "a share such as 40%")]
    | Annotated[float, Between(0, 1, above=True)]
)


class InformationSelector(SelectorMixin, BaseEstimator):
    """Chooses a set of features for its Φ.

    Parameters
    ----------
    features : int, str or float
        How many features to keep: a count, or a share such as 40% or 0.4.

    Attributes
    ----------
    phi_ : float
        Relevance minus redundancy of the chosen features that vary.
    details_ : dict
        What results and reports show of the search.
    """

    features: Features

    def search(self, objective: Objective, count: int) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the features. Constant ones are taken only when no other is left."""
        check_parameters(self)
        X, y = validate_data(self, X, y, dtype=np.float64)
        count, varies = self._count(X.shape[1]), X.min(axis=0) < X.max(axis=0)
        varying = np.flatnonzero(varies)
        if len(varying) > MAX_VARYING:
            raise InputError(f"selection takes at most {MAX_VARYING:,} features that vary, not {len(varying):,}")
        objective = objective_of(equal_width_bins(X, varying), np.unique(y, return_inverse=True)[1])
        self.details_: dict[str, Any] = {}
        chosen = self.search(objective, count) if count < len(varying) else np.arange(len(varying))
        self.support_ = np.zeros(X.shape[1], bool)
        self.support_[varying[chosen]] = self.support_[np.flatnonzero(~varies)[: count - len(chosen)]] = True
        self.phi_ = self.details_["phi"] = objective.phi(np.sort(chosen))
        return self

    def _count(self, available: int) -> int:
        if isinstance(self.features, str | float):
            share = float(self.features[:-1]) / 100 if isinstance(self.features, str) else self.features
            return max(1, round(share * available))
        if self.features > available:
            raise InputError(f"cannot select {self.features} features: there are only {available} feature(s)")
        return self.features

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
