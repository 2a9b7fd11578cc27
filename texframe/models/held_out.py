"""Scores each training image with a pipeline that was fitted without it."""

from typing import NamedTuple

import numpy as np

from texframe.core.errors import InputError
from texframe.models.class_scores import ranking_scores
from texframe.models.fitted import FittedPipeline
from texframe.models.fitting import Fitting
from texframe.models.folds import grouped_folds
from texframe.runtime.threads import parallel_map


class HeldOut(NamedTuple):
    scores: np.ndarray
    y: np.ndarray


def held_out_scores(fitting: Fitting, fitted: FittedPipeline) -> HeldOut | None:
    """Refit every step without each fold in turn, keeping what the classifier tuned. None if images are too few."""
    features, images, spread = fitting.features, fitting.train, fitting.score_spread(fitted)

    def scores_of(fold: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        train, test = (images[side] for side in fold)
        rest = fitting.again(train, test)
        refitted = rest.refit_classifier(fitted, fitting)
        scores = ranking_scores(*refitted.decide_images(rest.pipelines[0], rest.features.tables, test))
        # With few images, a fit on fewer still can have scores of quite another size.
        return scores * (spread / rest.score_spread(refitted))

    folds = grouped_folds(features.y[images], features.groups[images], seed=fitting.seed + 1)
    if not folds:
        return None
    try:
        each = map if fitting.pipelines[0].is_large_on(images) else parallel_map
        scores = np.concatenate(list(each(scores_of, folds)))
    except InputError:  # a component took all the images, but needs more than a fold leaves it
        return None
    return HeldOut(scores, features.y[images[np.concatenate([test for _, test in folds])]])
