"""Fits a model to ship: the pipeline, its probabilities, and what counts as unfamiliar."""

from dataclasses import replace

import numpy as np

from texframe.features.pooling import assigned_parts
from texframe.features.tiles import Tile
from texframe.models.calibration import Calibration
from texframe.models.described import DescribedDataset
from texframe.models.fitted import FittedPipeline, Reduction
from texframe.models.fitting import NO_IMAGES, Fitting, TrainingRows
from texframe.models.folds import groups_by_class
from texframe.models.fusion import start_fitting
from texframe.models.held_out import held_out_scores
from texframe.models.labelled import LabelledFeatures
from texframe.models.model import Model
from texframe.models.novelty import Novelty
from texframe.models.pipeline import Pipeline
from texframe.models.probes import describe_crops
from texframe.models.sensitivity import HeldOutLeads
from texframe.models.strategies import View, rows_of
from texframe.runtime.progress import stage
from texframe.runtime.threads import settings_for_fitting

# A map has very many windows to compare with the examples, so there are fewer of those.
MAX_IMAGE_EXAMPLES, MAX_WINDOW_EXAMPLES = 2048, 1024
UNFAMILIAR_RATE = 0.1  # the share of the known classes' images whose probabilities are flattened at all
LEAST_UNFAMILIAR_CROPS = 10
LEAST_CALIBRATED_CLASS = 3  # of two images, a fold leaves one, and such a model says little about the whole one


def train_model(pipeline: Pipeline, described: DescribedDataset, seed: int) -> Model:
    """Fit on the dataset's own training images if it has a split, else on all."""
    features, window = described.features, described.dataset.window
    if described.blocks is not None and len(described.lone_classes):
        features = replace(features, groups=described.blocks)  # no other scene could be held out for tuning
    with settings_for_fitting(), stage("Fitting the model", 1):
        model = fit_model(pipeline, features, described.classes, described.dataset.trainable, seed)[0]
    model.is_painted = described.blocks is not None
    if model.is_painted and window and pipeline.splitter is None:
        model.window = window, window  # without the margin, which a window of a scene takes from its surroundings
    return model


def fit_model(
    pipeline: Pipeline,
    features: LabelledFeatures,
    classes: np.ndarray,
    images: np.ndarray,
    seed: int,
    test: np.ndarray = NO_IMAGES,
) -> tuple[Model, LabelledFeatures]:
    """A model of these images, and the features that its operator gives them and the ``test`` images."""
    fitting = start_fitting([pipeline], features, images, seed, test)
    fitted, (pipeline,), features = fitting.fit_classifier(pipeline.classifier), fitting.pipelines, fitting.features
    fitting = fitting.thinned()
    fitted = replace(fitted, reduction=replace(fitted.reduction, scaling=fitting.scaling()))
    held_out = held_out_scores(fitting, fitted) if fitted.has_scores else None
    novelty, window_novelty = _novelties(pipeline, features, images, fitted.reduction, seed)
    calibration = None
    class_sizes = groups_by_class(features.y[images], features.groups[images])
    if held_out and not fitted.is_outside and np.median(class_sizes) >= LEAST_CALIBRATED_CLASS:
        calibration = _for_unfamiliar(Calibration.fit(*held_out), fitting, fitted, novelty)
    facts = features.tables.facts[images]
    height, width = np.median(facts["size"], axis=0).astype(int).tolist()
    model = Model(
        pipeline,
        fitted,
        classes,
        calibration,
        HeldOutLeads.of(*held_out) if held_out else None,
        novelty,
        window_novelty,
        _part_size(pipeline, (height, width)),
        (height, width),
        needs_masks=any(features.masks[image] is not None for image in images),
        needs_colour=pipeline.deciding_layout.forms != ("grey",) and not facts["is_grey"].any(),
    )
    return model, features


def _for_unfamiliar(
    calibration: Calibration, fitting: Fitting, fitted: FittedPipeline, novelty: Novelty
) -> Calibration:
    """Held-out images are all familiar, so small crops show how far to trust the scores of those that are not."""
    if not len(novelty.known):
        return calibration
    familiar, (pipeline,) = max(novelty.threshold(UNFAMILIAR_RATE), 1), fitting.pipelines
    calibration = calibration._replace(familiar=familiar)
    tables, crops, y = describe_crops(pipeline.deciding_layout, fitting.features, fitting.train, fitting.seed)
    if len(crops) < LEAST_UNFAMILIAR_CROPS:
        return calibration
    novelty_scores = novelty.scores(fitted.reduction.scale(pipeline.image_vectors(tables, crops)))
    if np.count_nonzero(novelty_scores > familiar) < LEAST_UNFAMILIAR_CROPS:
        return calibration
    return calibration.with_fitted_tolerance(fitted.decide_images(pipeline, tables, crops)[1], y, novelty_scores)


def _novelties(
    pipeline: Pipeline, features: LabelledFeatures, images: np.ndarray, reduction: Reduction, seed: int
) -> tuple[Novelty, Novelty]:
    """For whole images, and for windows, whose histograms are as noisy as those of the parts."""

    def fit(vectors: np.ndarray, owners: np.ndarray, most: int) -> Novelty:
        return Novelty.fit(TrainingRows(reduction.scale(vectors), features.y[owners], features.groups[owners]), most)

    whole = fit(pipeline.image_vectors(features.tables, images), images, MAX_IMAGE_EXAMPLES)
    if pipeline.strategy.trains_on not in ("parts", "one part"):
        return whole, whole
    view: View = "parts" if len(images) < MAX_WINDOW_EXAMPLES else "one part"
    vectors, owners = rows_of(features.tables[pipeline.training_layouts[0]], images, view, pipeline.norm, seed)
    return whole, fit(vectors, images[owners], MAX_WINDOW_EXAMPLES)


def _part_size(pipeline: Pipeline, image_size: tuple[int, int]) -> tuple[int, int]:
    """The extent of a typical part of a typical image."""
    size, splitter = np.array(image_size), pipeline.training_layouts[0].splitter
    if splitter is not None:
        probe = np.minimum(size, 1024)
        parts = assigned_parts(splitter, Tile(0, probe[0], 0, probe[1]), (probe[0], probe[1]))
        extents = [[np.ptp(axis) + 1 for axis in np.nonzero(parts == part)] for part in np.unique(parts)[:16]]
        size = np.median(extents, axis=0) * size / probe
    return round(size[0]), round(size[1])
