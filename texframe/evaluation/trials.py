"""The unit of a study's work: one training set and selector, with every classifier and strategy that share them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from time import perf_counter
from typing import NamedTuple

import numpy as np

from texframe.evaluation.draws import Draw
from texframe.evaluation.result import Outcome
from texframe.models.fitting import FittedPipeline, Reduction
from texframe.models.recipe import Pipeline
from texframe.models.training import LabelledFeatures


class Trial(NamedTuple):
    """Pipelines and draws by their positions in the study. The draws have the same training images and seed."""

    pipelines: dict[int, Pipeline]
    draws: dict[int, Draw]
    labelled: LabelledFeatures

    def portable(self) -> "Trial":
        """With only the features that it reads, for sending to a worker."""
        images = np.unique(np.concatenate([side for draw in self.draws.values() for side in draw[:2]]))
        layouts = [layout for pipeline in self.pipelines.values() for layout in pipeline.layouts]
        described, y, groups = self.labelled
        draws = {
            number: draw._replace(train=images.searchsorted(draw.train), test=images.searchsorted(draw.test))
            for number, draw in self.draws.items()
        }
        return Trial(
            self.pipelines, draws, LabelledFeatures(described.only(images, layouts), y[images], groups[images])
        )


def plan_trials(pipelines: dict[int, Pipeline], draws: Sequence[Draw], labelled: LabelledFeatures) -> Iterator[Trial]:
    """The users of one training set come together, so that they can share what they derive from it."""
    alike: dict[object, dict[int, Draw]] = defaultdict(dict)
    for number, draw in enumerate(draws):
        alike[draw.train.tobytes(), draw.seed][number] = draw
    families: dict[object, dict[object, dict[int, Pipeline]]] = defaultdict(lambda: defaultdict(dict))
    for row, pipeline in pipelines.items():
        families[pipeline.training_key][pipeline.key_of("selector")][row] = pipeline
    for by_selector in families.values():
        for same_training in alike.values():
            for members in by_selector.values():
                yield Trial(members, same_training, labelled)


def run_trial(trial: Trial) -> dict[tuple[int, int], Outcome]:
    """The outcome for each (row, draw). Only the training images are in sight until everything is fitted."""
    started = perf_counter()
    first, (train, _, seed, _) = next(iter(trial.pipelines.values())), next(iter(trial.draws.values()))
    training = trial.labelled.training(first, train, seed)
    reduction = Reduction.fit(first, training, seed)
    training = training._replace(vectors=reduction.apply(training.vectors))
    selected = reduction.selection.tolist() if isinstance(reduction.selection, np.ndarray) else None
    selecting, outcomes = perf_counter() - started, {}
    fits: dict[object, tuple[FittedPipeline, float]] = {}
    for row, pipeline in trial.pipelines.items():
        if (key := pipeline.key_of("classifier")) not in fits:
            started = perf_counter()
            fits[key] = (
                FittedPipeline.fit(pipeline.classifier, reduction, training, seed),
                selecting + perf_counter() - started,
            )
        fitted, fitting = fits[key]
        for number, draw in trial.draws.items():
            started = perf_counter()
            predicted = fitted.decide_images(pipeline, trial.labelled.described, draw.test)[0].tolist()
            seconds = fitting / len(trial.draws) + perf_counter() - started
            outcomes[row, number] = Outcome(
                predicted, fitted.n_selected, selected, reduction.details | fitted.chosen, seconds
            )
    return outcomes
