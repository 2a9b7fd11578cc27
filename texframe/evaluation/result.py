"""What an evaluation found."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from texframe.evaluation.draws import Draw, Protocol


class Outcome(NamedTuple):
    """One recipe on one draw, in JSON's types."""

    predicted: list[int]
    n_selected: int
    selected: list[int] | None
    details: dict[str, Any]
    curve: Sequence[Any] | None  # the fields of the selector's Curve
    seconds: float


@dataclass(eq=False, repr=False)
class Result:
    """One recipe's scores over all draws.

    Attributes
    ----------
    specs : dict of str to str
        The recipe as it was resolved.
    classes : list
    accuracy, std, balanced_accuracy : float
        Fractions: of all test decisions, their deviation between draws, and the mean over the classes.
    accuracies : list of float
        By draw.
    confusion : ndarray
        True classes in rows and predicted ones in columns, summed over the draws.
    p_value : float or None
        In a comparison, the chance of this distance from the best if the two were equally good.
    """

    specs: dict[str, str]
    protocol: Protocol
    classes: list[Any]
    y: np.ndarray
    draws: Sequence[Draw]
    outcomes: Sequence[Outcome]
    n_features: int
    describing_seconds: float
    facts: dict[str, Any] = field(default_factory=dict)  # about the dataset, the same for every row
    p_value: float | None = None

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

    @property
    def n_selected(self) -> int:
        return round(np.mean([outcome.n_selected for outcome in self.outcomes]))

    @property
    def seconds(self) -> float:
        """Work on one core, counting in full what it shared with other rows."""
        return self.describing_seconds + sum(outcome.seconds for outcome in self.outcomes)

    def most_confused(self, count: int) -> list[tuple[Any, Any, int]]:
        """The true class, the predicted class and how often, for the commonest errors."""
        errors = self.confusion * (1 - np.eye(len(self.classes), dtype=int))
        cells = zip(*np.unravel_index(np.argsort(-errors, None, kind="stable")[:count], errors.shape), strict=True)
        return [
            (self.classes[true], self.classes[said], int(errors[true, said]))
            for true, said in cells
            if errors[true, said]
        ]

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        scores = ("accuracy", "std", "balanced_accuracy", "n_train", "n_test", "n_features", "n_selected", "seconds")
        details = [
            {key: value for key, value in outcome.details.items() if np.isscalar(value)} for outcome in self.outcomes
        ]
        return {
            **{name: getattr(self, name) for name in scores},
            **self.specs,
            "seed": self.protocol.seed,
            "protocol": self.protocol.summary(self.draws),
            "train_per_class": self.protocol.train_per_class,
            "p_value": self.p_value,
            **self.facts,
            "accuracies": self.accuracies,
            "by_problem": self.by_problem,
            "fitted": details,
            "classes": self.classes,
            "confusion": self.confusion.tolist(),
        }

    def __repr__(self) -> str:
        return f"<Result {self.accuracy:.2%} ± {self.std:.2%}: {' '.join(self.specs.values())}>"
