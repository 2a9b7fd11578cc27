"""Turns a fitted pipeline into a model, by learning how far to trust it: its probabilities, and what is unfamiliar."""

from dataclasses import replace

import numpy as np

from texframe.models.calibration import Calibration
from texframe.models.fitted import FittedPipeline
from texframe.models.fitting import Fitting, TrainingRows
from texframe.models.folds import groups_by_class
from texframe.models.held_out import held_out_scores
from texframe.models.model import Model
from texframe.models.novelty import Novelty
from texframe.models.probes import describe_crops
from texframe.models.sensitivity import HeldOutLeads

MAX_IMAGE_EXAMPLES = 2048
UNFAMILIAR_RATE = 0.1  # the share of the known classes' images whose probabilities are flattened at all
LEAST_UNFAMILIAR_CROPS = 10
LEAST_CALIBRATED_CLASS = 3  # of two images, a fold leaves one, and such a model says little about the whole one


def calibrated_model(fitting: Fitting, fitted: FittedPipeline, classes: np.ndarray) -> Model:
    """A model of the fitting's first pipeline, whose windows are whole images. The fitting may be `thinned`."""
    pipeline, features, images = fitting.pipelines[0], fitting.features, fitting.train
    y, groups, facts = features.y[images], features.groups[images], features.tables.facts[images]
    fitted = replace(fitted, reduction=replace(fitted.reduction, scaling=fitting.scaling()))
    held_out = held_out_scores(fitting, fitted) if fitted.has_scores else None
    vectors = fitted.reduction.scale(pipeline.image_vectors(features.tables, images))
    novelty, calibration = Novelty.fit(TrainingRows(vectors, y, groups), MAX_IMAGE_EXAMPLES), None
    if held_out and not fitted.is_outside and np.median(groups_by_class(y, groups)) >= LEAST_CALIBRATED_CLASS:
        calibration = _for_unfamiliar(Calibration.fit(*held_out), fitting, fitted, novelty)
    height, width = np.median(facts["size"], axis=0).astype(int).tolist()
    return Model(
        pipeline,
        fitted,
        classes,
        calibration,
        HeldOutLeads.of(*held_out) if held_out else None,
        novelty,
        window_novelty=novelty,
        window=(height, width),
        image_size=(height, width),
        needs_masks=any(features.masks[image] is not None for image in images),
        needs_colour=pipeline.deciding_layout.forms != ("grey",) and not facts["is_grey"].any(),
    )


def _for_unfamiliar(
    calibration: Calibration, fitting: Fitting, fitted: FittedPipeline, novelty: Novelty
) -> Calibration:
    """Held-out images are all familiar, so small crops show how far to trust the scores of those that are not."""
    if not len(novelty.known):
        return calibration
    familiar, pipeline = max(novelty.threshold(UNFAMILIAR_RATE), 1), fitting.pipelines[0]
    calibration = calibration._replace(familiar=familiar)
    tables, crops, y = describe_crops(pipeline.deciding_layout, fitting.features, fitting.train, fitting.seed)
    if len(crops) < LEAST_UNFAMILIAR_CROPS:
        return calibration
    novelty_scores = novelty.scores(fitted.reduction.scale(pipeline.image_vectors(tables, crops)))
    if np.count_nonzero(novelty_scores > familiar) < LEAST_UNFAMILIAR_CROPS:
        return calibration
    return calibration.with_fitted_tolerance(fitted.decide_images(pipeline, tables, crops)[1], y, novelty_scores)
