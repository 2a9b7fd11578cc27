"""A fitted pipeline that labels new images. It needs NumPy, but not scikit-learn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from texframe.core.errors import BadImages, InputError
from texframe.data.sources import Images, MasksOrFalse, as_sources, masks_to_use, name_of
from texframe.features.stream import describe_stream
from texframe.models.calibration import probabilities
from texframe.models.fitted import FittedPipeline
from texframe.models.novelty import Novelty
from texframe.models.pipeline import Pipeline
from texframe.models.rule import DecisionRule
from texframe.runtime.threads import using_threads


class Prediction(NamedTuple):
    """One image's outcome. With an ``error``, nothing else is known. If ``unknown``, only the ``nearest`` class is."""

    path: str
    label: Any = None
    score: float | None = None
    runner_up: Any = None
    runner_up_score: float | None = None
    unknown: bool = False
    nearest: Any = None
    error: str | None = None


class _Outcome(NamedTuple):
    """The usable images of one batch."""

    positions: np.ndarray
    winners: np.ndarray
    scores: np.ndarray
    unknown: np.ndarray


@dataclass(eq=False, repr=False)
class Model:
    """What `load_model` returns, and what a fitted `TextureClassifier` holds as ``model_``.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    specs : dict of str to str
        The recipe, as it would be typed.
    window, image_size : (int, int)
        The usual height and width of the parts, and of the images, that it was trained on.
    needs_masks : bool
        It was fitted with masks, so it predicts only with masks, or with ``masks=False``.
    """

    pipeline: Pipeline
    fitted: FittedPipeline
    classes_: np.ndarray
    sharpness: float | None
    novelty: Novelty
    window_novelty: Novelty
    window: tuple[int, int]
    image_size: tuple[int, int]
    needs_masks: bool = False

    @property
    def specs(self) -> dict[str, str]:
        return self.pipeline.specs

    @property
    def has_probabilities(self) -> bool:
        return self.sharpness is not None or hasattr(self.fitted.classifier, "predict_proba")

    def __repr__(self) -> str:
        return f"<Model of {len(self.classes_)} classes: {self.specs['operator']}, {self.specs['classifier']}>"

    def predict(self, images: Images, *, masks: MasksOrFalse = None, n_jobs: int | None = None) -> np.ndarray:
        """Each image's label. The arguments are those of `extract`."""
        return self.classes_[self._all(images, masks, n_jobs)[0]]

    def predict_proba(self, images: Images, *, masks: MasksOrFalse = None, n_jobs: int | None = None) -> np.ndarray:
        """Each image's probability of each of ``classes_``."""
        if not self.has_probabilities:
            is_rule = isinstance(self.fitted.classifier, DecisionRule)
            why = "had too few training images to calibrate on" if is_rule else "has no predict_proba"
            raise InputError(f"this model gives no probabilities: {self.specs['classifier']} {why}")
        return self._probabilities(self._all(images, masks, n_jobs)[1])

    def score(self, images: Images, labels: Sequence[Any], *, masks: MasksOrFalse = None) -> float:
        """The accuracy."""
        return float(np.mean(self.predict(images, masks=masks) == np.asarray(labels)))

    def predictions(
        self, images: Images, *, masks: MasksOrFalse = None, reject: float | None = None
    ) -> Iterator[Prediction]:
        """Stream a `Prediction` for each image; one that cannot be read gets its error, and stops nothing.

        Parameters
        ----------
        reject : float, optional
            Mark images unlike all the training data as unknown, at about this rate of false alarms.
        """
        sources = as_sources(images)
        for rows, outcome, errors in self._stream(sources, masks, reject):
            found = self._fields(outcome)
            for position in range(rows.start, rows.stop):
                name = name_of(sources[position], position)
                fields = {"error": errors[position].removeprefix(f"{name}: ")} if position in errors else next(found)
                yield Prediction(name, **fields)

    def _fields(self, outcome: _Outcome) -> Iterator[dict[str, Any]]:
        labels, (_, winners, scores, unknown) = self.classes_.tolist(), outcome
        seconds = np.where(np.equal.outer(winners, range(len(labels))), -np.inf, scores).argmax(axis=1)
        for at, (first, second, shares) in enumerate(zip(winners, seconds, self._probabilities(scores), strict=True)):
            fields = {"label": labels[first], "runner_up": labels[second] if scores[at].any() else None}
            if self.has_probabilities:
                fields |= {"score": float(shares[first]), "runner_up_score": float(shares[second])}
            yield {"unknown": True, "nearest": labels[first]} if unknown[at] else fields

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        return scores if self.sharpness is None else probabilities(scores, self.sharpness)

    def _all(self, images: Images, masks: MasksOrFalse, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        sources, bad = as_sources(images), dict[int, str]()
        winners, scores = np.empty(len(sources), int), np.empty((len(sources), len(self.classes_)))
        with using_threads(n_jobs):
            for _, outcome, errors in self._stream(sources, masks, None):
                winners[outcome.positions], scores[outcome.positions] = outcome.winners, outcome.scores
                bad |= errors
        if bad:
            raise BadImages(bad.values(), len(sources))
        return winners, scores

    def _stream(
        self, sources: Sequence[Any], masks: MasksOrFalse, reject: float | None
    ) -> Iterator[tuple[slice, _Outcome, dict[int, str]]]:
        threshold, layout = None if reject is None else self.novelty.threshold(reject), self.pipeline.deciding_layout
        for rows, batch in describe_stream(sources, masks_to_use(masks, self.needs_masks), [layout]):
            good = np.array([at - rows.start for at in range(rows.start, rows.stop) if at not in batch.errors], int)
            winners, scores, unknown = good, np.empty((0, len(self.classes_))), np.zeros(len(good), bool)
            if len(good):
                winners, scores = self.fitted.decide_images(self.pipeline, batch, good)
            if len(good) and threshold is not None:
                vectors = self.fitted.reduction.scale(self.pipeline.image_vectors(batch, good))
                unknown = self.novelty.scores(vectors) > threshold
            yield rows, _Outcome(good + rows.start, winners, scores, unknown), batch.errors


def model_of(fitted: Any) -> Model:
    model = getattr(fitted, "model_", fitted)
    if not isinstance(model, Model):
        raise InputError(
            f"expected a Model or a fitted TextureClassifier, not {type(fitted).__name__}; call fit or load_model"
        )
    return model
