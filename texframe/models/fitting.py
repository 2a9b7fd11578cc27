"""Fits pipelines on training images. Evaluation, calibration and saved models all fit through here."""

import inspect
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from texframe.core.contracts import Component
from texframe.core.errors import InputError, blame
from texframe.models.fitted import FittedPipeline, Reduction
from texframe.models.labelled import LabelledFeatures
from texframe.models.pipeline import Pipeline
from texframe.models.rule import DecisionRule
from texframe.models.scaling import Scaling

NO_IMAGES: np.ndarray = np.empty(0, int)
SPREAD_ROWS = 500  # enough to tell how far a classifier's scores spread


class TrainingRows(NamedTuple):
    """Vectors with their classes, numbered from 0, and their groups."""

    vectors: np.ndarray
    y: np.ndarray
    groups: np.ndarray


@dataclass
class Fitting:
    """The steps before the classifier, fitted once for pipelines that differ only in what follows them."""

    pipelines: list[Pipeline]  # with their operator fitted, if it learns
    features: LabelledFeatures  # as that operator gives them
    reduction: Reduction
    rows: TrainingRows  # after the reduction
    train: np.ndarray
    seed: int

    @classmethod
    def on(
        cls,
        pipelines: Sequence[Pipeline],
        features: LabelledFeatures,
        train: np.ndarray,
        seed: int,
        test: np.ndarray = NO_IMAGES,
    ) -> "Fitting":
        """Learn from the ``train`` images alone. The ``test`` images are those that it will be asked to decide."""
        pipelines, features = features.after_learning(pipelines, train, test, seed)
        return cls.of_learned(pipelines, features, train, seed)

    @classmethod
    def of_learned(
        cls, pipelines: list[Pipeline], features: LabelledFeatures, train: np.ndarray, seed: int
    ) -> "Fitting":
        """For an operator that has nothing left to learn."""
        vectors, owners = pipelines[0].training_rows(features.tables, train, seed)
        rows = TrainingRows(vectors, features.y[train[owners]], features.groups[train[owners]])
        reduction = _fit_reduction(pipelines[0], rows, seed)
        return cls(pipelines, features, reduction, rows._replace(vectors=reduction.apply(vectors)), train, seed)

    def again(self, train: np.ndarray, test: np.ndarray) -> "Fitting":
        """The first pipeline's steps, fitted anew on other images."""
        return self.on(self.pipelines[:1], self.features, train, self.seed, test)

    def refit_classifier(self, fitted: FittedPipeline, earlier: "Fitting") -> FittedPipeline:
        """Fit the first pipeline's classifier with the parameters that an earlier fit tuned."""
        params = fitted.chosen if isinstance(fitted.classifier, DecisionRule) else {}
        return self.fit_classifier(self.pipelines[0].classifier, **params)

    def scaling(self) -> Scaling | None:
        """What a model applies to its vectors before it judges their novelty."""
        return self.reduction.scaling

    def thinned(self) -> "Fitting":
        """With only the few rows that `score_spread` reads, so that the others can be freed."""
        step = -(-len(self.rows.y) // SPREAD_ROWS)
        return replace(self, rows=TrainingRows(*(column[::step].copy() for column in self.rows)))

    def score_spread(self, fitted: FittedPipeline) -> float:
        """How far a linear rule's scores differ on its own training rows; 1 for others, whose scale is fixed."""
        if not isinstance(fitted.classifier, DecisionRule) or fitted.classifier.scheme != "classes":
            return 1
        return float(fitted.classifier.scores(self.thinned().rows.vectors).std(axis=1).mean()) or 1

    def fit_classifier(self, template: Any, **params: Any) -> FittedPipeline:
        estimator = fit_estimator(template, self.rows, self.seed, **params)
        rule, chosen = getattr(estimator, "rule_", None), dict(getattr(estimator, "best_params_", {}))
        classifier = rule if isinstance(rule, DecisionRule) else estimator
        return FittedPipeline(
            self.reduction, classifier, int(self.rows.y.max()) + 1, self.rows.vectors.shape[1], chosen
        )


def fit_estimator(
    template: Any, training: TrainingRows, seed: int, extra: dict[str, Any] | None = None, **params: Any
) -> Any:
    """Fit a copy, with our seed where it has none of its own, and with the groups if it takes them."""
    with blame(template):
        estimator = _clone(template)
        if hasattr(estimator, "get_params"):
            unset = [
                key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
            ]
            estimator.set_params(**dict.fromkeys(unset, seed), **params)
        grouping = {"groups": training.groups} if "groups" in inspect.signature(estimator.fit).parameters else {}
        estimator.fit(training.vectors, training.y, **grouping, **extra or {})
    return estimator


def _clone(template: Any) -> Any:
    if isinstance(template, Component):
        return type(template)(**deepcopy(template.get_params()))
    from sklearn.base import clone

    return clone(template, safe=False)


def _fit_reduction(pipeline: Pipeline, rows: TrainingRows, seed: int) -> Reduction:
    reduction = Reduction(Scaling.fit(rows.vectors, pipeline.deciding_layout))
    if pipeline.selector is None:
        return reduction
    selector = fit_estimator(pipeline.selector, rows._replace(vectors=reduction.scale(rows.vectors)), seed)
    selection = np.flatnonzero(selector.get_support()) if hasattr(selector, "get_support") else selector
    if selection is not selector and not len(selection):
        raise InputError(f"{pipeline.specs['selector']} kept no features")
    details = dict(getattr(selector, "details_", {}))
    return Reduction(reduction.scaling, selection, details, getattr(selector, "curve_", None))
