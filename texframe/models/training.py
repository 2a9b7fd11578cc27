"""Fits a model to ship: the pipeline, its probabilities, and what counts as unfamiliar."""

from dataclasses import replace

import numpy as np

from texframe.features.pooling import assigned_parts
from texframe.features.tiles import Tile
from texframe.models.calibration import fit_sharpness
from texframe.models.described import DescribedDataset
from texframe.models.fitted import FittedPipeline, Reduction
from texframe.models.fitting import Fitting, TrainingRows
from texframe.models.folds import grouped_folds
from texframe.models.labelled import LabelledFeatures
from texframe.models.model import Model
from texframe.models.novelty import Novelty
from texframe.models.pipeline import Pipeline
from texframe.models.rule import DecisionRule
from texframe.models.strategies import View, rows_of
from texframe.runtime.progress import stage
from texframe.runtime.threads import parallel_map, settings_for_fitting

# Every window of a map is compared with every example, so there are fewer of those.
MAX_IMAGE_EXAMPLES, MAX_WINDOW_EXAMPLES = 2048, 1024


def train_model(pipeline: Pipeline, described: DescribedDataset, seed: int) -> Model:
    """Fit on the dataset's own training images if it has a split, else on all."""
    images = described.dataset.trainable
    with settings_for_fitting(), stage("Fitting the model", 3) as advance:
        fitting = Fitting.on([pipeline], described.features, images, seed)
        fitted, (pipeline,), features = fitting.fit_classifier(pipeline.classifier), fitting.pipelines, fitting.features
        advance(1)
        sharpness = _calibrate(fitting, fitted, images) if isinstance(fitted.classifier, DecisionRule) else None
        advance(1)
        novelties = _novelties(pipeline, features, images, fitted.reduction, seed)
        advance(1)
    height, width = np.median(features.tables.sizes[images], axis=0).astype(int).tolist()
    needs_masks = any(features.masks[image] is not None for image in images)
    return Model(
        pipeline,
        fitted,
        described.classes,
        sharpness,
        *novelties,
        _part_size(pipeline, (height, width)),
        (height, width),
        needs_masks,
    )


def _calibrate(fitting: Fitting, fitted: FittedPipeline, images: np.ndarray) -> float | None:
    """Refit the classifier without each fold in turn, with the parameters that it chose, and score that fold."""
    (pipeline,), features = fitting.pipelines, fitting.features

    def held_out_scores(test: np.ndarray) -> np.ndarray:
        kept = ~np.isin(fitting.rows.groups, features.groups[test])
        rest = replace(fitting, rows=TrainingRows(*(column[kept] for column in fitting.rows)))
        refitted = rest.fit_classifier(pipeline.classifier, **fitted.chosen)
        return refitted.decide_images(pipeline, features.tables, test)[1]

    folds = grouped_folds(features.y[images], features.groups[images], seed=fitting.seed + 1)
    tests = [images[test] for _, test in folds]
    if not tests:
        return None
    return fit_sharpness(np.concatenate(list(parallel_map(held_out_scores, tests))), features.y[np.concatenate(tests)])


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
