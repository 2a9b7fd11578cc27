"""Measures of test decisions: the area under the ROC curve, and an interval for the accuracy."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from texframe.models.class_scores import class_leads

CONFIDENCE, RESAMPLES = 0.95, 2000


class Roc(NamedTuple):
    """A ROC curve, from (0, 0) to (1, 1)."""

    false_alarms: np.ndarray
    detections: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, is_positive: np.ndarray) -> "Roc":
        levels, level_of = np.unique(-scores, return_inverse=True)
        counts = [np.bincount(level_of[side], minlength=len(levels)) for side in (~is_positive, is_positive)]
        return cls.of_counts(*counts)

    @classmethod
    def of_counts(cls, negatives: np.ndarray, positives: np.ndarray) -> "Roc":
        """From how many have each score, the highest first."""
        return cls(*(np.r_[0, counts.cumsum()] / counts.sum() for counts in (negatives, positives)))

    @classmethod
    def mean(cls, curves: list["Roc"], weights: list[int]) -> "Roc":
        """The mean detections at each rate of false alarms."""
        if len(curves) == 1:
            return curves[0]
        grid = np.linspace(0, 1, 1001)
        return cls(np.r_[0, grid], np.r_[0, np.average([np.interp(grid, *each) for each in curves], 0, weights)])

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.detections, self.false_alarms))


def auc_shares(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """What each decision adds to the AUC, which is their mean. Empty unless two classes are present.

    A class's AUC is the chance that it leads by more on an image of its own than on another's, and the whole AUC is the
    mean over the classes. Each such pair is credited half to one image and half to the other, as in DeLong's test.
    """
    present, leads, shares = np.unique(y), class_leads(scores), np.zeros(len(y))
    if len(present) < 2:
        return np.empty(0)
    for label in present:
        is_own = y == label
        own, others = leads[is_own, label], leads[~is_own, label]
        shares[is_own] += _share_below(own, others) / len(own)
        shares[~is_own] += (1 - _share_below(others, own)) / len(others)
    return shares * len(y) / (2 * len(present))


def _share_below(values: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    rivals = np.sort(rivals)
    return (rivals.searchsorted(values) + rivals.searchsorted(values, "right")) / (2 * len(rivals))


def accuracy_interval(hits: np.ndarray, groups: np.ndarray, n_images: int, seed: int) -> tuple[float, float]:
    """Resampling the groups shows how many independent images they are worth; Wilson's interval is then for so many.

    Unlike the resamples' own percentiles, it does not shrink to a point when every decision is right.
    """
    group_of = np.unique(groups, return_inverse=True)[1]
    n_groups, accuracy = int(group_of.max()) + 1, float(hits.mean())
    if n_groups == 1:
        return 0.0, 1.0
    # Groups with the same counts are alike, so a resample is just how many of each kind it has.
    kinds, sizes = np.unique(np.c_[np.bincount(group_of, hits), np.bincount(group_of)], axis=0, return_counts=True)
    right, tested = (np.random.default_rng(seed).multinomial(n_groups, sizes / n_groups, RESAMPLES) @ kinds).T
    variance = (right / tested).var() * n_groups / (n_groups - 1)
    worth = min(n_images, accuracy * (1 - accuracy) / variance) if variance > 1e-15 else n_groups
    width = _critical_value(n_groups - 1) ** 2 / worth
    centre, reach = accuracy + width / 2, np.sqrt(width * accuracy * (1 - accuracy) + width**2 / 4)
    low, high = (round(float(end / (1 + width)), 12) for end in (centre - reach, centre + reach))
    return low, high


def _critical_value(freedom: int) -> float:
    """Student's. With many groups it is the normal's to three digits, which spares an import."""
    if freedom > 500:
        return NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    from scipy.special import stdtrit

    return stdtrit(freedom, (1 + CONFIDENCE) / 2)
