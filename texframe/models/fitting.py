"""The steps that learn from training vectors: scaling, selection and classification."""

import inspect
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from texframe.core.errors import InputError, blame
from texframe.features.layout import Layout
from texframe.features.stream import FeatureTables
from texframe.models.recipe import Pipeline
from texframe.models.rule import CHUNK_VALUES, DecisionRule, best, with_winner
from texframe.models.strategies import Rows
from texframe.runtime.threads import parallel_map


class TrainingRows(NamedTuple):
    """Vectors with their classes, numbered from 0, and their groups."""

    vectors: np.ndarray
    y: np.ndarray
    groups: np.ndarray


class Scaling(NamedTuple):
    """Standardises descriptors, whose units are arbitrary, to the total spread that a typical histogram has."""

    offset: np.ndarray
    factor: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, layout: Layout) -> "Scaling | None":
        if not layout.descriptor_blocks:
            return None
        member = np.repeat([block.position for block in layout.blocks], [sum(block.sizes) for block in layout.blocks])
        member = np.tile(member, vectors.shape[1] // layout.n_features)
        is_descriptor = np.isin(member, [block.position for block in layout.descriptor_blocks])
        variance, mean = vectors.var(axis=0), vectors.mean(axis=0)
        histograms = len(np.unique(member[~is_descriptor]))
        spread = (variance[~is_descriptor].sum() / histograms if histograms else 0) or 1
        varies = variance > (1e-12 * mean) ** 2
        factor = np.sqrt(spread / np.bincount(member)[member] / np.where(varies, variance, np.inf))
        return cls(mean * is_descriptor, np.where(is_descriptor, factor, 1))

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.offset) * self.factor


@dataclass
class Reduction:
    """What happens to a vector before the classifier sees it."""

    scaling: Scaling | None = None
    selection: Any = None  # the kept columns, or a fitted transformer
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def fit(cls, pipeline: Pipeline, training: TrainingRows, seed: int) -> "Reduction":
        reduction = cls(Scaling.fit(training.vectors, pipeline.deciding_layout))
        if pipeline.selector is not None:
            selector = fit_estimator(
                pipeline.selector, training._replace(vectors=reduction.scale(training.vectors)), seed
            )
            reduction.selection = (
                np.flatnonzero(selector.get_support()) if hasattr(selector, "get_support") else selector
            )
            reduction.details = dict(getattr(selector, "details_", {}))
            if isinstance(reduction.selection, np.ndarray) and not len(reduction.selection):
                raise InputError(f"{pipeline.specs['selector']} kept no features")
        return reduction

    def scale(self, vectors: np.ndarray) -> np.ndarray:
        return vectors if self.scaling is None else self.scaling.apply(vectors)

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        vectors = self.scale(vectors)
        if self.selection is None:
            return vectors
        if isinstance(self.selection, np.ndarray):
            return vectors.take(self.selection, axis=1)
        with blame(self.selection):
            return np.asarray(self.selection.transform(vectors))


@dataclass
class FittedPipeline:
    """Everything that a pipeline learned."""

    reduction: Reduction
    classifier: Any  # a DecisionRule, or a fitted estimator
    n_classes: int
    n_selected: int
    chosen: dict[str, Any] = field(default_factory=dict)  # the parameters that the classifier tuned

    @classmethod
    def fit(
        cls, classifier: Any, reduction: Reduction, reduced: TrainingRows, seed: int, **params: Any
    ) -> "FittedPipeline":
        fitted = fit_estimator(classifier, reduced, seed, **params)
        rule, chosen = getattr(fitted, "rule_", None), dict(getattr(fitted, "best_params_", {}))
        portable = rule if isinstance(rule, DecisionRule) else fitted
        return cls(reduction, portable, int(reduced.y.max()) + 1, reduced.vectors.shape[1], chosen)

    def classify(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each vector's class, and its scores: an outside classifier's probabilities or decision values, or zeros."""
        vectors, classifier = self.reduction.apply(vectors), self.classifier
        if isinstance(classifier, DecisionRule):
            scores = classifier.scores(vectors)
            return scores.argmax(axis=1), scores
        with blame(classifier):
            winners, scores = np.asarray(classifier.predict(vectors)), np.zeros((len(vectors), self.n_classes))
            if hasattr(classifier, "predict_proba"):
                scores[:] = classifier.predict_proba(vectors)
            elif hasattr(classifier, "decision_function"):
                values = np.asarray(classifier.decision_function(vectors))
                if values.ndim == 1 or values.shape == scores.shape:
                    scores[:] = np.outer(values, [-1, 1]) if values.ndim == 1 else values
        if winners.shape != (len(vectors),) or not np.isin(winners, range(self.n_classes)).all():
            raise InputError(f"{classifier} must predict one of the training classes for each row")
        return winners.astype(int), scores

    def decide(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Each image's class and mean scores. Its rows vote, and a tie goes to the larger summed score."""
        winners, scores = self.classify(rows.vectors)
        starts = np.flatnonzero(np.diff(rows.owners, prepend=-1))
        if len(starts) == len(winners):
            return winners, scores
        ballots = np.equal.outer(winners, range(self.n_classes)).astype(int)
        means = np.add.reduceat(scores, starts) / np.diff(starts, append=len(winners))[:, None]
        # Without scores, the earliest part settles it: anything but the order of the labels.
        earliest = np.maximum.reduceat(ballots * np.arange(len(winners), 0, -1)[:, None], starts)
        winners = best(np.add.reduceat(ballots, starts), means, earliest)
        return winners, with_winner(means, winners) if isinstance(self.classifier, DecisionRule) else means

    def decide_images(
        self, pipeline: Pipeline, described: FeatureTables, images: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """`decide`, a few images at a time."""
        layout = pipeline.deciding_layout
        step = max(1, CHUNK_VALUES // (layout.n_parts * layout.n_features))
        chunks = np.array_split(images, -(-len(images) // step))
        decided = parallel_map(lambda chunk: self.decide(pipeline.deciding_rows(described, chunk)), chunks)
        winners, scores = zip(*decided, strict=True)
        return np.concatenate(winners), np.concatenate(scores)


def fit_estimator(template: Any, training: TrainingRows, seed: int, **params: Any) -> Any:
    """Fit a copy, with our seed where it has none of its own, and with the groups if it takes them."""
    from sklearn.base import clone

    with blame(template):
        estimator = clone(template, safe=False)
        if hasattr(estimator, "get_params"):
            unset = [
                key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
            ]
            estimator.set_params(**dict.fromkeys(unset, seed), **params)
        grouping = {"groups": training.groups} if "groups" in inspect.signature(estimator.fit).parameters else {}
        estimator.fit(training.vectors, training.y, **grouping)
    return estimator
