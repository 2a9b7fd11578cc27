"""What a pipeline learned from its training vectors, and how it then decides."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from texframe.core.contracts import Curve
from texframe.core.errors import InputError, blame
from texframe.features.tables import FeatureTables
from texframe.models.class_scores import best_columns, with_winner
from texframe.models.pipeline import Pipeline
from texframe.models.rule import CHUNK_VALUES, DecisionRule
from texframe.models.scaling import Scaling
from texframe.models.strategies import Rows
from texframe.runtime.threads import parallel_map


@dataclass
class Reduction:
    """What happens to a vector before the classifier sees it."""

    scaling: Scaling | None = None
    selection: Any = None  # the kept columns, or a fitted transformer
    details: dict[str, Any] = field(default_factory=dict)  # what the selector reports
    curve: Curve | None = None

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
    """The fitted steps that follow the operator."""

    reduction: Reduction
    classifier: Any  # a DecisionRule, or a fitted estimator
    n_classes: int
    n_selected: int
    chosen: dict[str, Any] = field(default_factory=dict)  # the parameters that the classifier tuned

    @property
    def is_outside(self) -> bool:
        """Whether its scores are those of an outside estimator, which texframe does not calibrate."""
        return not isinstance(self.classifier, DecisionRule)

    @property
    def has_scores(self) -> bool:
        return not self.is_outside or any(
            hasattr(self.classifier, name) for name in ("predict_proba", "decision_function")
        )

    def classify(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each vector's class, and its score for every class."""
        vectors, classifier = self.reduction.apply(vectors), self.classifier
        if isinstance(classifier, DecisionRule):
            scores = classifier.scores(vectors)
            return scores.argmax(axis=1), scores
        return outside_decisions(classifier, vectors, self.n_classes)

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
        winners = best_columns(np.add.reduceat(ballots, starts), means, earliest)
        return winners, means if self.is_outside else with_winner(means, winners)

    def decide_images(
        self, pipeline: Pipeline, tables: FeatureTables, images: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """`decide`, a few images at a time."""
        layout = pipeline.deciding_layout
        step = max(1, CHUNK_VALUES // (layout.n_parts * layout.n_features))
        chunks = np.array_split(images, -(-len(images) // step))
        decided = parallel_map(lambda chunk: self.decide(pipeline.deciding_rows(tables, chunk)), chunks)
        winners, scores = zip(*decided, strict=True)
        return np.concatenate(winners), np.concatenate(scores)


def outside_decisions(classifier: Any, X: Any, n_classes: int, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    """A fitted estimator's predictions, and its probabilities or decision values, or zeros."""
    with blame(classifier):
        winners, scores = np.asarray(classifier.predict(X, **options)), np.zeros((len(X), n_classes))
        if hasattr(classifier, "predict_proba"):
            scores[:] = classifier.predict_proba(X, **options)
        elif hasattr(classifier, "decision_function"):
            values = np.asarray(classifier.decision_function(X, **options))
            if values.ndim == 1 or values.shape == scores.shape:
                scores[:] = np.outer(values, [-1, 1]) if values.ndim == 1 else values
    if winners.shape != (len(X),) or not np.isin(winners, range(n_classes)).all():
        raise InputError(f"{classifier} must predict one of the training classes for each row")
    return winners.astype(int), scores
