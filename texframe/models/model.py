"""A fitted pipeline that labels new images. It needs NumPy, but not scikit-learn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from texframe.core.errors import BadImages, InputError
from texframe.data.sources import Images, MasksOrFalse, as_sources, masks_to_use, name_of
from texframe.features.stream import describe_stream
from texframe.features.tables import FeatureTables
from texframe.models.calibration import Calibration
from texframe.models.fitted import FittedPipeline
from texframe.models.novelty import Novelty
from texframe.models.pipeline import Pipeline
from texframe.models.sensitivity import Boundary, HeldOutLeads
from texframe.runtime.threads import using_threads

IS_GREY = "it is grey, but the model was trained on colour; use the colour image, or a model trained on grey ones"


class Prediction(NamedTuple):
    """One image's outcome.

    With an ``error``, nothing else is known. If it is ``unknown``, only the ``nearest`` class and the ``novelty`` are.
    """

    path: str
    label: Any = None
    score: float | None = None
    runner_up: Any = None
    runner_up_score: float | None = None
    unknown: bool = False
    nearest: Any = None
    error: str | None = None
    novelty: float | None = None
    probabilities: dict[Any, float] | None = None


class Decisions(NamedTuple):
    """For several images. The probabilities are None if the model has none."""

    winners: np.ndarray
    scores: np.ndarray
    novelty_scores: np.ndarray
    probabilities: np.ndarray | None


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
    needs_colour : bool
        It uses colour and was trained on no grey image, so it refuses those.
    is_painted : bool
        It learned from windows on painted regions.
    """

    pipeline: Pipeline
    fitted: FittedPipeline
    classes_: np.ndarray
    calibration: Calibration | None
    held_out: HeldOutLeads | None
    novelty: Novelty
    window_novelty: Novelty
    window: tuple[int, int]
    image_size: tuple[int, int]
    needs_masks: bool = False
    needs_colour: bool = False
    is_painted: bool = False

    @property
    def specs(self) -> dict[str, str]:
        return self.pipeline.specs

    @property
    def has_probabilities(self) -> bool:
        return self.calibration is not None or hasattr(self.fitted.classifier, "predict_proba")

    def __repr__(self) -> str:
        return f"<Model of {len(self.classes_)} classes: {self.specs['operator']}, {self.specs['classifier']}>"

    def predict(self, images: Images, *, masks: MasksOrFalse = None, n_jobs: int | None = None) -> np.ndarray:
        """Each image's label. The arguments are those of `extract`."""
        batches = self._checked_batches(images, masks, n_jobs)
        winners = [self.fitted.decide_images(self.pipeline, *batch)[0] for batch in batches]
        return self.classes_[np.concatenate([np.empty(0, int), *winners])]

    def predict_proba(self, images: Images, *, masks: MasksOrFalse = None, n_jobs: int | None = None) -> np.ndarray:
        """Each image's probability of each of ``classes_``."""
        if not self.has_probabilities:
            why = "has no predict_proba" if self.fitted.is_outside else "had too few training images to calibrate on"
            raise InputError(f"this model gives no probabilities: {self.specs['classifier']} {why}")
        batches = self._checked_batches(images, masks, n_jobs)
        probabilities: list[Any] = [self.decide(*batch).probabilities for batch in batches]
        return np.concatenate([np.empty((0, len(self.classes_))), *probabilities])

    def score(self, images: Images, labels: Sequence[Any], *, masks: MasksOrFalse = None) -> float:
        """The accuracy."""
        predicted, truth = self.predict(images, masks=masks), np.ravel(labels)
        if len(truth) != len(predicted):
            raise InputError(f"there are {len(predicted):,} images, but labels for {len(truth):,}")
        return float(np.mean(predicted == truth))

    def predictions(
        self,
        images: Images,
        *,
        masks: MasksOrFalse = None,
        reject: float | None = None,
        sensitivity: Mapping[Any, float] | None = None,
    ) -> Iterator[Prediction]:
        """Stream a `Prediction` for each image; one that cannot be read gets its error, and stops nothing.

        Parameters
        ----------
        reject : float, optional
            Mark images unlike all the training data as unknown, at about this rate of false alarms.
        sensitivity : dict, optional
            One class and the share of its images to find, such as ``{"crack": 0.95}``.
        """
        threshold = np.inf if reject is None else self.novelty.threshold(reject)
        boundary = None if sensitivity is None else Boundary.at(sensitivity, self.classes_.tolist(), self.held_out)
        sources, masks = as_sources(images), masks_to_use(masks, self.needs_masks)

        def stream() -> Iterator[Prediction]:  # apart, so that a bad option fails at the call
            for rows, batch, usable in self._batches(sources, masks):
                found = self._fields(self.decide(batch, usable), threshold, boundary) if len(usable) else iter(())
                errors = batch.errors
                for at in range(rows.start, rows.stop):
                    name = name_of(sources[at], at)
                    fields = {"error": errors[at].removeprefix(f"{name}: ")} if at in errors else next(found)
                    yield Prediction(name, **fields)

        return stream()

    def decide(self, tables: FeatureTables, images: np.ndarray) -> Decisions:
        """For images that are already described."""
        winners, scores = self.fitted.decide_images(self.pipeline, tables, images)
        novelty_scores = self.novelty.scores(self.fitted.reduction.scale(self.pipeline.image_vectors(tables, images)))
        if self.calibration:
            return Decisions(winners, scores, novelty_scores, self.calibration.probabilities(scores, novelty_scores))
        return Decisions(winners, scores, novelty_scores, scores if self.has_probabilities else None)

    def _fields(self, decisions: Decisions, threshold: float, boundary: Boundary | None) -> Iterator[dict[str, Any]]:
        labels, (winners, scores, novelty_scores, probabilities) = self.classes_.tolist(), decisions
        winners = winners if boundary is None else boundary.winners(scores)
        seconds = np.where(np.equal.outer(winners, range(len(labels))), -np.inf, scores).argmax(axis=1)
        for at, (first, second, novelty) in enumerate(zip(winners, seconds, novelty_scores.tolist(), strict=True)):
            fields = {"label": labels[first], "runner_up": labels[second] if scores[at].any() else None}
            if probabilities is not None:
                shares = probabilities[at].tolist()
                fields |= {"score": shares[first], "runner_up_score": shares[second]}
                fields["probabilities"] = dict(zip(labels, shares, strict=True))
            yield {"novelty": novelty} | (
                {"unknown": True, "nearest": labels[first]} if novelty > threshold else fields
            )

    def _checked_batches(
        self, images: Images, masks: MasksOrFalse, n_jobs: int | None
    ) -> Iterator[tuple[FeatureTables, np.ndarray]]:
        """Each batch's features and usable images. It ends in an error if any image was not usable."""
        sources, bad = as_sources(images), dict[int, str]()
        with using_threads(n_jobs):
            for _, batch, usable in self._batches(sources, masks_to_use(masks, self.needs_masks)):
                bad |= batch.errors
                if len(usable):
                    yield batch, usable
        if bad:
            raise BadImages([bad[at] for at in sorted(bad)], len(sources))

    def _batches(self, sources: Sequence[Any], masks: Any) -> Iterator[tuple[slice, FeatureTables, np.ndarray]]:
        """Each batch's place among the images, its features and errors, and the positions in it of the usable ones."""
        for rows, batch in describe_stream(sources, masks, [self.pipeline.deciding_layout]):
            if self.needs_colour:
                for at in (rows.start + np.flatnonzero(batch.facts["is_grey"])).tolist():
                    batch.errors.setdefault(at, f"{name_of(sources[at], at)}: {IS_GREY}")
            usable = [at - rows.start for at in range(rows.start, rows.stop) if at not in batch.errors]
            yield rows, batch, np.array(usable, int)


def model_of(fitted: Any) -> Model:
    model = getattr(fitted, "model_", fitted)
    if not isinstance(model, Model):
        raise InputError(
            f"expected a Model or a fitted TextureClassifier, not {type(fitted).__name__}; call fit or load_model"
        )
    return model
