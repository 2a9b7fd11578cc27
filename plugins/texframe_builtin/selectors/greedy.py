"""Greedy minimum-redundancy, maximum-relevance selection."""

import numpy as np

from texframe_builtin.selectors.base import Features, InformationSelector
from texframe_builtin.selectors.information import Objective


class MRMRSelector(InformationSelector):
    """Greedy mRMR (Peng et al.): adds the most relevant, least redundant feature, one at a time."""

    def __init__(self, features: Features = "40%") -> None:
        self.features = features

    def search(self, objective: Objective, count: int) -> np.ndarray:
        return objective.greedy(count)
