"""Fits a model to ship, for whole images and for the windows of a map."""

from dataclasses import replace

import numpy as np

from texframe.features.pooling import assigned_parts
from texframe.features.tiles import Tile
from texframe.models.confidence import calibrated_model
from texframe.models.described import DescribedDataset
from texframe.models.fitted import Reduction
from texframe.models.fitting import Fitting, TrainingRows
from texframe.models.fusion import start_fitting
from texframe.models.model import Model
from texframe.models.novelty import Novelty
from texframe.models.pipeline import Pipeline
from texframe.models.strategies import View, rows_of
from texframe.runtime.progress import stage
from texframe.runtime.threads import settings_for_fitting

MAX_WINDOW_EXAMPLES = 1024  # fewer than of images, since a map has very many windows to compare with them


def train_model(pipeline: Pipeline, described: DescribedDataset, seed: int) -> Model:
    """Fit on the dataset's own training images if it has a split, else on all."""
    features, is_painted = described.features, described.blocks is not None
    if described.blocks is not None and len(described.lone_classes):
        features = replace(features, groups=described.blocks)  # no other scene could be held out for tuning
    with settings_for_fitting(), stage("Fitting the model", 1):
        fitting = start_fitting([pipeline], features, described.dataset.trainable, seed)
        fitted = fitting.fit_classifier(pipeline.classifier)
        fitting = fitting.thinned()
        model = calibrated_model(fitting, fitted, described.classes)
        if pipeline.strategy.trains_on in ("parts", "one part"):
            model.window_novelty = _novelty_of_parts(fitting, model.fitted.reduction)
    model.is_painted, model.window = is_painted, _part_size(pipeline, model.image_size)
    if is_painted and (side := described.dataset.window) and pipeline.splitter is None:
        model.window = side, side  # without the margin, which a window of a scene takes from its surroundings
    return model


def _novelty_of_parts(fitting: Fitting, reduction: Reduction) -> Novelty:
    """A window's histograms are as noisy as those of the parts."""
    pipeline, features, images = fitting.pipelines[0], fitting.features, fitting.train
    view: View = "parts" if len(images) < MAX_WINDOW_EXAMPLES else "one part"
    vectors, owners = rows_of(features.tables[pipeline.training_layouts[0]], images, view, pipeline.norm, fitting.seed)
    rows = TrainingRows(reduction.scale(vectors), features.y[images[owners]], features.groups[images[owners]])
    return Novelty.fit(rows, MAX_WINDOW_EXAMPLES)


def _part_size(pipeline: Pipeline, image_size: tuple[int, int]) -> tuple[int, int]:
    """The extent of a typical part of a typical image."""
    size, splitter = np.array(image_size), pipeline.training_layouts[0].splitter
    if splitter is not None:
        probe = np.minimum(size, 1024)
        parts = assigned_parts(splitter, Tile(0, probe[0], 0, probe[1]), (probe[0], probe[1]))
        extents = [[np.ptp(axis) + 1 for axis in np.nonzero(parts == part)] for part in np.unique(parts)[:16]]
        size = np.median(extents, axis=0) * size / probe
    return round(size[0]), round(size[1])
