"""The unit of a study's work: one training set and selector, with every classifier and strategy that share them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from time import perf_counter
from typing import NamedTuple

import numpy as np

from texframe.evaluation.draws import Draw
from texframe.evaluation.outcome import Outcome
from texframe.features.tables import FeatureTables
from texframe.models.confidence import calibrated_model
from texframe.models.fitted import FittedPipeline
from texframe.models.fusion import start_fitting
from texframe.models.labelled import LabelledFeatures
from texframe.models.model import Model
from texframe.models.pipeline import Pipeline


class Trial(NamedTuple):
    """Pipelines and draws by their positions in the study. The draws have the same training images and seed."""

    pipelines: dict[int, Pipeline]
    draws: dict[int, Draw]
    features: LabelledFeatures

    def portable(self) -> "Trial":
        """With only the features that it reads, for sending to a worker."""
        images = np.unique(np.concatenate([side for draw in self.draws.values() for side in (draw.train, draw.test)]))
        draws = {
            number: draw._replace(train=images.searchsorted(draw.train), test=images.searchsorted(draw.test))
            for number, draw in self.draws.items()
        }
        return Trial(self.pipelines, draws, self.features.only(images, list(self.pipelines.values())))


def plan_trials(pipelines: dict[int, Pipeline], draws: Sequence[Draw], features: LabelledFeatures) -> Iterator[Trial]:
    """Trials on one training set come one after another, so that they can share what they derive from it."""
    alike: dict[object, dict[int, Draw]] = defaultdict(dict)
    for number, draw in enumerate(draws):
        alike[draw.train.tobytes(), draw.seed][number] = draw
    families: dict[object, dict[object, dict[int, Pipeline]]] = defaultdict(lambda: defaultdict(dict))
    for row, pipeline in pipelines.items():
        families[pipeline.training_key][pipeline.selector_key][row] = pipeline
    for by_selector in families.values():
        for same_training in alike.values():
            for members in by_selector.values():
                yield Trial(members, same_training, features)


def run_trial(trial: Trial, *, calibrate: bool = False) -> dict[tuple[int, int], Outcome]:
    """The outcome for each (row, draw). To calibrate, the trial must hold all images, and not be `portable`."""
    started, first = perf_counter(), next(iter(trial.draws.values()))
    tested = np.unique(np.concatenate([draw.test for draw in trial.draws.values()]))
    fitting = start_fitting(list(trial.pipelines.values()), trial.features, first.train, first.seed, tested)
    reduction, tables, shared_seconds = fitting.reduction, fitting.features.tables, perf_counter() - started
    selected = reduction.selection.tolist() if isinstance(reduction.selection, np.ndarray) else None
    fits: dict[object, tuple[FittedPipeline, float]] = {}
    for pipeline in fitting.pipelines:
        if pipeline.classifier_key not in fits:
            started = perf_counter()
            fitted = fitting.fit_classifier(pipeline.classifier)
            fits[pipeline.classifier_key] = fitted, shared_seconds + perf_counter() - started
    fitting, outcomes = fitting.thinned(), {}
    for row, pipeline in zip(trial.pipelines, fitting.pipelines, strict=True):
        (fitted, fit_seconds), model = fits[pipeline.classifier_key], None
        if calibrate:
            model = calibrated_model(replace(fitting, pipelines=[pipeline]), fitted, np.arange(fitted.n_classes))
        for number, draw in trial.draws.items():
            started = perf_counter()
            outcomes[row, number] = Outcome.of(
                *fitted.decide_images(pipeline, tables, draw.test),
                trial.features.y[draw.test],
                n_selected=fitted.n_selected,
                selected=selected,
                details=reduction.details | fitted.chosen,
                curve=reduction.curve,
                seconds=fit_seconds / len(trial.draws) + perf_counter() - started,
                probabilities=model and _probabilities(model, tables, draw.test),
            )
    return outcomes


def _probabilities(model: Model, tables: FeatureTables, images: np.ndarray) -> np.ndarray:
    found = model.decide(tables, images).probabilities
    return np.empty(0) if found is None else found
