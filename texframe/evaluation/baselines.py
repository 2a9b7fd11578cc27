"""The accuracies that can be had without looking at texture."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from texframe.evaluation.draws import Draw
from texframe.models.described import DescribedDataset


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
    sizes: Any = np.c_[facts["size"], facts["depth"], facts["area"]]
    if np.ptp(sizes, axis=0).any():
        from sklearn.tree import DecisionTreeClassifier

        predicted = []
        for train, test, seed, _ in draws:
            leaf = int(np.clip(np.bincount(y[train]).mean() // 5, 1, 10))
            tree = DecisionTreeClassifier(min_samples_leaf=leaf, random_state=seed)
            # Twice over, or scikit-learn warns that so few labels a class look like measurements.
            rows = np.tile(train, 2 if len(train) < 2 * len(counts) else 1)
            predicted.append(tree.fit(sizes[rows], y[rows]).predict(sizes[test]))
        accuracy = float(np.mean(np.concatenate(predicted) == truth))
        if accuracy > found["commonest_class"].accuracy:
            is_masked = (facts["area"] != facts["size"].prod(axis=1)).any()
            found["size"] = Baseline(accuracy, f"the {'mask' if is_masked else 'image'}'s size alone")
    return found
