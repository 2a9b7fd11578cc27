"""What an evaluation found."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from texframe.evaluation.baselines import Baseline
from texframe.evaluation.outside import OutsideMethod
from texframe.evaluation.predictions import calibrated_outcomes, prediction_rows
from texframe.evaluation.scores import Scores
from texframe.models.pipeline import Pipeline

SCORES = (
    *("accuracy", "std", "interval", "balanced_accuracy", "auc", "positive_class", "sensitivity", "specificity"),
    *("group_accuracy", "accuracy_without_duplicates", "n_train", "n_test", "n_features", "n_selected", "seconds"),
)


@dataclass(eq=False, repr=False)
class Result(Scores):
    """One recipe's scores over all draws.

    Attributes
    ----------
    name : str
        Its key, if `compare` was given a dict; otherwise that of the recipe it started from, or of its kind.
    specs : dict of str to str
        The recipe as it was resolved.
    classes : list
    accuracy, std, balanced_accuracy : float
        Fractions: of all test decisions, their deviation between draws, and the mean over the classes.
    interval : (float, float)
        Holds the accuracy with 95% confidence, counting each group of images as one sample.
    auc : float or None
        The area under the ROC curve of each class against the rest, averaged over the classes and the draws.
    positive_class, sensitivity, specificity
        For two classes: the one that is sought, the share of it that is found, and the same for the other.
    group_accuracy : float or None
        Of one decision for each given group, by its images' vote, if each group has one label.
    accuracy_without_duplicates : float or None
        If the dataset's own split has test images with a copy in training, the accuracy on the others.
    baselines : dict of str to float
        The accuracy of the "commonest_class" and, where that is higher, of the images' or masks' "size" alone.
    accuracies : list of float
        By draw.
    confusion : ndarray
        True classes in rows and predicted ones in columns, summed over the draws.
    p_value : float or None
        In a comparison, the chance of this distance from the best if the two were equally good.
    """

    method: Pipeline | OutsideMethod
    named_baselines: dict[str, Baseline]
    facts: dict[str, Any]  # about the dataset, the same for every row
    p_value: float | None = None

    @property
    def specs(self) -> dict[str, str]:
        return self.method.specs

    @property
    def name(self) -> str:
        return self.method.base

    @property
    def pipeline(self) -> Pipeline:
        assert isinstance(self.method, Pipeline)
        return self.method

    def predictions(self) -> list[dict[str, Any]]:
        """Every held-out decision, as ``--predictions`` writes it. This fits and calibrates each draw again."""
        is_calibrated = self.outcomes[0].probabilities is not None
        outcomes = self.outcomes if is_calibrated else calibrated_outcomes(self.method, self.described, self.draws)
        return prediction_rows(self.described, self.draws, outcomes)

    @property
    def baselines(self) -> dict[str, float]:
        return {name: baseline.accuracy for name, baseline in self.named_baselines.items()}

    @property
    def n_features(self) -> int:
        return self.method.n_features

    @property
    def n_selected(self) -> int:
        return round(np.mean([outcome.n_selected for outcome in self.outcomes]))

    @property
    def seconds(self) -> float:
        """Work on one core, counting in full what it shared with other rows."""
        describing = self.described.features.tables.seconds_for(self.method.layouts)
        return describing + sum(outcome.seconds for outcome in self.outcomes)

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        details = [
            {key: value for key, value in outcome.details.items() if np.isscalar(value)} for outcome in self.outcomes
        ]
        return {
            **{name: getattr(self, name) for name in SCORES},
            "baselines": self.baselines,
            **self.specs,
            "seed": self.protocol.seed,
            "protocol": self.protocol.summary(self.draws),
            "train_per_class": self.protocol.train_per_class,
            "metric": self.metric,
            "p_value": self.p_value,
            "recipe": self.name,
            **self.facts,
            "accuracies": self.accuracies,
            "by_problem": self.by_problem,
            "fitted": details,
            "classes": self.classes,
            "confusion": self.confusion.tolist(),
        }

    def __repr__(self) -> str:
        return f"<Result {self.accuracy:.2%} ± {self.std:.2%}: {' '.join(self.specs.values())}>"
