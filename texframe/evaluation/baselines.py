"""The accuracies that can be had without looking at texture."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from texframe.evaluation.decision_tree import tree_predictions
from texframe.evaluation.draws import Draw
from texframe.models.described import DescribedDataset

if TYPE_CHECKING:
    from texframe.evaluation.result import Result

MAX_LEAST_LEAF = 10


class Baseline(NamedTuple):
    accuracy: float
    method: str  # completes "no better than …"


def baselines_of(described: DescribedDataset, draws: Sequence[Draw]) -> dict[str, Baseline]:
    """The commonest class and, where that does better, a decision tree on the images' and masks' sizes."""
    y, facts = described.features.y, described.features.tables.facts
    truth = np.concatenate([y[draw.test] for draw in draws])
    counts = np.bincount(truth)
    commonest = described.classes.tolist()[counts.argmax()]
    found = {"commonest_class": Baseline(float(counts.max() / len(truth)), f"always answering {commonest!r}")}
    sizes = np.c_[facts["size"], facts["depth"], facts["area"]]
    sizes = sizes[:, np.ptp(sizes, axis=0) > 0]
    if sizes.size:
        predicted = [
            tree_predictions(sizes[draw.train], y[draw.train], sizes[draw.test], _least_leaf(y[draw.train]))
            for draw in draws
        ]
        accuracy = float(np.mean(np.concatenate(predicted) == truth))
        if accuracy > found["commonest_class"].accuracy:
            is_masked = (facts["area"] != facts["size"].prod(axis=1)).any()
            found["size"] = Baseline(accuracy, f"the {'mask' if is_masked else 'image'}'s size alone")
    return found


def baseline_notes(result: "Result") -> list[str]:
    """Says so where the accuracy is not clearly above every baseline."""
    highest = max(result.named_baselines.values())
    if result.interval[0] > highest.accuracy:
        return []
    how = "no better" if result.accuracy <= highest.accuracy else "not clearly better"
    return [f"an accuracy of {result.accuracy:.1%} is {how} than {highest.method}, which scores {highest.accuracy:.1%}"]


def _least_leaf(y: np.ndarray) -> int:
    """A fifth of a class, so that the tree can still set a small class apart."""
    return int(np.clip(np.bincount(y).mean() // 5, 1, MAX_LEAST_LEAF))
