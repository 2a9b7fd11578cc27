"""Scores the test decisions of all draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from texframe.core.errors import InputError
from texframe.data.names import names_the_normal
from texframe.evaluation.draws import Draw, Protocol
from texframe.evaluation.metrics import Roc, accuracy_interval, auc_shares
from texframe.evaluation.outcome import Outcome
from texframe.models.class_scores import best_columns
from texframe.models.described import DescribedDataset

Metric = Literal["balanced", "accuracy", "auc"]


class Credits(NamedTuple):
    """A metric as a weighted mean of what the decisions of one draw earn."""

    images: np.ndarray
    earned: np.ndarray
    weights: np.ndarray


@dataclass(eq=False, repr=False)
class Scores:
    """Every number that follows from the decisions alone, whatever made them. `Result` describes the public ones."""

    protocol: Protocol
    described: DescribedDataset
    draws: Sequence[Draw]
    outcomes: Sequence[Outcome]
    copied: Sequence[np.ndarray]  # for each draw, the test images that have a copy in training
    metric: Metric

    @cached_property
    def classes(self) -> list[Any]:
        return self.described.classes.tolist()

    @property
    def y(self) -> np.ndarray:
        return self.described.features.y

    @cached_property
    def tested(self) -> np.ndarray:
        """The image of each decision, draw after draw."""
        return np.concatenate([draw.test for draw in self.draws])

    @cached_property
    def hits(self) -> list[np.ndarray]:
        return [self.y[draw.test] == outcome.predicted for draw, outcome in zip(self.draws, self.outcomes, strict=True)]

    @cached_property
    def confusion(self) -> np.ndarray:
        counts = np.zeros((len(self.classes),) * 2, int)
        for draw, outcome in zip(self.draws, self.outcomes, strict=True):
            np.add.at(counts, (self.y[draw.test], outcome.predicted), 1)
        return counts

    @property
    def accuracies(self) -> list[float]:
        return [float(hits.mean()) for hits in self.hits]

    @cached_property
    def accuracy(self) -> float:
        return float(np.concatenate(self.hits).mean())

    @property
    def std(self) -> float:
        return float(np.std(self.accuracies, ddof=1)) if len(self.draws) > 1 else 0.0

    @property
    def balanced_accuracy(self) -> float:
        tested = self.confusion.sum(axis=1)
        return float((self.confusion.diagonal()[tested > 0] / tested[tested > 0]).mean())

    @cached_property
    def interval(self) -> tuple[float, float]:
        groups, n_images = self.described.features.groups[self.tested], len(np.unique(self.tested))
        return accuracy_interval(np.concatenate(self.hits), groups, n_images, self.protocol.seed)

    @cached_property
    def auc(self) -> float | None:
        earned = [each.earned for each in self.credits("auc")]
        return round(float(np.concatenate(earned).mean()), 12) if earned else None

    @property
    def score(self) -> float:
        """By the ``metric`` that ranks it."""
        score = {"balanced": self.balanced_accuracy, "accuracy": self.accuracy}.get(self.metric)
        if (score := self.auc if score is None else score) is None:
            raise InputError("`metric=auc` needs test images of two classes in one draw; use fewer `folds`")
        return score

    @property
    def scores_by_draw(self) -> list[float]:
        return [float(np.average(each.earned, weights=each.weights)) for each in self.credits(self.metric)]

    def credits(self, metric: Metric) -> list[Credits]:
        """For each draw that has the metric."""
        if metric != "auc":
            weights = (
                1 / np.maximum(self.confusion.sum(axis=1), 1) if metric == "balanced" else np.ones(len(self.classes))
            )
            return [
                Credits(draw.test, hits.astype(float), weights[self.y[draw.test]])
                for draw, hits in zip(self.draws, self.hits, strict=True)
            ]
        found = [(draw.test, each.auc_shares) for draw, each in zip(self.draws, self.outcomes, strict=True)]
        if len(self.classes) == 2 and not any(len(shares) for _, shares in found):
            leads = np.concatenate(self._leads_of_second())
            found = [(self.tested, auc_shares(np.c_[0 * leads, leads], self.y[self.tested]))]
        return [Credits(images, shares, np.ones(len(shares))) for images, shares in found if len(shares)]

    @cached_property
    def _positive(self) -> int | None:
        """The class that is not named like "good"; or else the rarer one; or else the second."""
        if len(self.classes) != 2:
            return None
        sizes = np.bincount(self.y)
        return min((1, 0), key=lambda at: (names_the_normal(self.classes[at]), sizes[at]))

    @property
    def positive_class(self) -> Any:
        return None if self._positive is None else self.classes[self._positive]

    @property
    def sensitivity(self) -> float | None:
        return None if self._positive is None else self._recall(self._positive)

    @property
    def specificity(self) -> float | None:
        return None if self._positive is None else self._recall(1 - self._positive)

    @property
    def roc(self) -> Roc | None:
        """For two classes, the mean of the draws' curves; or one of all decisions, if no draw tests both classes."""
        if self._positive is None or self.auc is None:
            return None
        leads = [each if self._positive else -each for each in self._leads_of_second()]
        sides = [self.y[draw.test] == self._positive for draw in self.draws]
        pairs = [(each, side) for each, side in zip(leads, sides, strict=True) if 0 < side.sum() < len(side)]
        pairs = pairs or [(np.concatenate(leads), np.concatenate(sides))]
        return Roc.mean([Roc.of(*pair) for pair in pairs], [len(side) for _, side in pairs])

    @property
    def group_accuracy(self) -> float | None:
        if (groups := self.described.given_groups) is None:
            return None
        right = []
        for draw, outcome in zip(self.draws, self.outcomes, strict=True):
            members, group_of = np.unique(groups[draw.test], return_inverse=True)
            votes, leads = np.zeros((2, len(members), len(self.classes)))
            cells = group_of, np.array(outcome.predicted)
            np.add.at(votes, cells, 1)
            np.add.at(leads, cells, outcome.leads)
            right.append(
                best_columns(votes, leads) == self.y[members]
            )  # a group's number is the position of one of its images
        return float(np.concatenate(right).mean())

    @property
    def accuracy_without_duplicates(self) -> float | None:
        is_copy = np.concatenate([np.isin(draw.test, each) for draw, each in zip(self.draws, self.copied, strict=True)])
        return float(np.concatenate(self.hits)[~is_copy].mean()) if 0 < is_copy.sum() < len(is_copy) else None

    def _recall(self, label: int) -> float | None:
        tested = self.confusion[label].sum()
        return float(self.confusion[label, label] / tested) if tested else None

    def _leads_of_second(self) -> list[np.ndarray]:
        return [np.where(outcome.predicted, outcome.leads, -outcome.leads) for outcome in self.outcomes]

    @property
    def by_problem(self) -> dict[str, float]:
        """The accuracy on each problem, where a suite has several."""
        names = list(dict.fromkeys(draw.problem for draw in self.draws))
        pairs = list(zip(self.draws, self.accuracies, strict=True))
        means = {name: float(np.mean([score for draw, score in pairs if draw.problem == name])) for name in names}
        return means if len(names) > 1 else {}

    @property
    def n_train(self) -> int:
        return round(np.mean([len(draw.train) for draw in self.draws]))

    @property
    def n_test(self) -> int:
        return round(np.mean([len(draw.test) for draw in self.draws]))

    def most_confused(self, count: int) -> list[tuple[Any, Any, int]]:
        """The true class, the predicted class and how often, for the commonest errors."""
        errors = self.confusion * (1 - np.eye(len(self.classes), dtype=int))
        cells = zip(*np.unravel_index(np.argsort(-errors, None, kind="stable")[:count], errors.shape), strict=True)
        return [
            (self.classes[true], self.classes[said], int(errors[true, said]))
            for true, said in cells
            if errors[true, said]
        ]
