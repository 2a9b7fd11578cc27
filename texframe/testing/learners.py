"""The checks of selectors and classifiers."""

from typing import Any

import numpy as np

from texframe.core.registry import Registry
from texframe.models.fitted import FittedPipeline, Reduction
from texframe.models.fitting import TrainingRows, fit_estimator
from texframe.testing.common import check_behaviour, component_under_test, pickled, require


def check_selector(selector: Any, *, registry: Registry | None = None) -> None:
    """Check shapes, determinism, thread safety, cloning, pickling and the spec's round trip.

    Parameters
    ----------
    selector : str or scikit-learn transformer
    registry : Registry, optional
    """

    def select(each: Any, case: int) -> np.ndarray:
        training = _training(case)
        fitted = _fit(each, training)
        reduced = np.asarray(fitted.transform(training.vectors))
        require(reduced.ndim == 2 and len(reduced) == len(training.y) and reduced.size, "transform must keep every row")
        if hasattr(fitted, "get_support"):
            require(
                np.array_equal(reduced, training.vectors[:, fitted.get_support()]),
                "get_support disagrees with transform",
            )
        return reduced

    with component_under_test("selector", selector, registry) as (component, registry):
        check_behaviour("selector", component, registry, select, 2)


def check_classifier(classifier: Any, *, registry: Registry | None = None) -> None:
    """Check that it learns, and shapes, determinism, thread safety, cloning, pickling and the spec's round trip.

    Parameters
    ----------
    classifier : str or scikit-learn classifier
    registry : Registry, optional
    """

    def classify(each: Any, case: int) -> np.ndarray:
        training, unseen = _training(case), np.random.default_rng(9).random((50, 60))
        fitted, classes = _fit(each, training), training.y.max() + 1
        winners, scores = FittedPipeline(Reduction(), fitted, classes, 60).classify(unseen)
        require(
            np.mean(fitted.predict(training.vectors) == training.y) > 0.8, "it does not learn well-separated classes"
        )
        if hasattr(fitted, "rule_"):
            require(np.array_equal(fitted.rule_.scores(unseen).argmax(axis=1), winners), "rule_ disagrees with predict")
        return np.column_stack([winners, scores.round(9)])

    with component_under_test("classifier", classifier, registry) as (component, registry):
        check_behaviour("classifier", component, registry, classify, 2)


def _training(case: int) -> TrainingRows:
    y = np.arange(90) % (3 - case)
    vectors = np.random.default_rng(case).random((90, 60)) * 0.3 + 0.7 * (np.arange(60) % 3 == y[:, None])
    return TrainingRows(vectors, y, np.arange(90))


def _fit(template: Any, training: TrainingRows) -> Any:
    given = training.vectors.copy()
    fitted = pickled(fit_estimator(template, training._replace(vectors=given), seed=0))
    require(np.array_equal(given, training.vectors), "fit changes its input")
    return fitted
