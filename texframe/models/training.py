"""Fits a model to ship: the pipeline, its probabilities, and what counts as unfamiliar."""

from typing import NamedTuple

import numpy as np

from texframe.features.coding import Tile
from texframe.features.regions import assigned_parts
from texframe.features.stream import FeatureTables
from texframe.models.calibration import fit_sharpness
from texframe.models.fitting import FittedPipeline, Reduction, TrainingRows
from texframe.models.folds import grouped_folds
from texframe.models.model import Model
from texframe.models.novelty import Novelty
from texframe.models.recipe import Pipeline
from texframe.models.rule import DecisionRule
from texframe.models.strategies import View, rows_of
from texframe.runtime.progress import stage
from texframe.runtime.threads import parallel_map

# Every window of a map is compared with every example, so there are fewer of those.
MAX_IMAGE_EXAMPLES, MAX_WINDOW_EXAMPLES = 2048, 1024


class LabelledFeatures(NamedTuple):
    """Described images with their classes, numbered from 0, and their groups."""

    described: FeatureTables
    y: np.ndarray
    groups: np.ndarray

    def training(self, pipeline: Pipeline, images: np.ndarray, seed: int) -> TrainingRows:
        vectors, owners = pipeline.training_rows(self.described, images, seed)
        return TrainingRows(vectors, self.y[images[owners]], self.groups[images[owners]])


def train_model(
    pipeline: Pipeline, labelled: LabelledFeatures, images: np.ndarray, classes: np.ndarray, seed: int
) -> Model:
    with stage("Fitting the model", 3) as advance:
        training = labelled.training(pipeline, images, seed)
        reduction = Reduction.fit(pipeline, training, seed)
        training = training._replace(vectors=reduction.apply(training.vectors))
        fitted = FittedPipeline.fit(pipeline.classifier, reduction, training, seed)
        advance(1)
        is_rule = isinstance(fitted.classifier, DecisionRule)
        sharpness = _calibrate(pipeline, labelled, images, fitted, training, seed) if is_rule else None
        advance(1)
        novelties = _novelties(pipeline, labelled, images, reduction, seed)
        advance(1)
    return Model(
        pipeline, fitted, classes, sharpness, *novelties, _part_size(pipeline, labelled.described.sizes[images])
    )


def _calibrate(
    pipeline: Pipeline,
    labelled: LabelledFeatures,
    images: np.ndarray,
    fitted: FittedPipeline,
    training: TrainingRows,
    seed: int,
) -> float | None:
    """Refit the classifier without each fold in turn, with the parameters that it chose, and score that fold."""

    def held_out_scores(test: np.ndarray) -> np.ndarray:
        kept = ~np.isin(training.groups, labelled.groups[test])
        rest = TrainingRows(*(column[kept] for column in training))
        refitted = FittedPipeline.fit(pipeline.classifier, fitted.reduction, rest, seed, **fitted.chosen)
        return refitted.decide_images(pipeline, labelled.described, test)[1]

    tests = [images[test] for _, test in grouped_folds(labelled.y[images], labelled.groups[images], seed=seed + 1)]
    if not tests:
        return None
    return fit_sharpness(np.concatenate(list(parallel_map(held_out_scores, tests))), labelled.y[np.concatenate(tests)])


def _novelties(
    pipeline: Pipeline, labelled: LabelledFeatures, images: np.ndarray, reduction: Reduction, seed: int
) -> tuple[Novelty, Novelty]:
    """For whole images, and for windows, whose histograms are as noisy as those of the parts."""

    def fit(vectors: np.ndarray, owners: np.ndarray, most: int) -> Novelty:
        return Novelty.fit(TrainingRows(reduction.scale(vectors), labelled.y[owners], labelled.groups[owners]), most)

    whole = fit(pipeline.image_vectors(labelled.described, images), images, MAX_IMAGE_EXAMPLES)
    if pipeline.strategy.trains_on not in ("parts", "one part"):
        return whole, whole
    view: View = "parts" if len(images) < MAX_WINDOW_EXAMPLES else "one part"
    vectors, owners = rows_of(labelled.described[pipeline.training_layouts[0]], images, view, pipeline.norm, seed)
    return whole, fit(vectors, images[owners], MAX_WINDOW_EXAMPLES)


def _part_size(pipeline: Pipeline, sizes: np.ndarray) -> tuple[int, int]:
    """The extent of a typical part of a typical image."""
    size, splitter = np.median(sizes, axis=0).astype(int), pipeline.training_layouts[0].splitter
    if splitter is not None:
        probe = np.minimum(size, 1024)
        parts = assigned_parts(splitter, Tile(0, probe[0], 0, probe[1]), (probe[0], probe[1]))
        extents = [[np.ptp(axis) + 1 for axis in np.nonzero(parts == part)] for part in np.unique(parts)[:16]]
        size = np.median(extents, axis=0) * size / probe
    return round(size[0]), round(size[1])
