"""Finds the patterns that best tell a class from the others, and where they lie in an image."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from texframe.core.contracts import Circle
from texframe.data.samples import Form, Sample, load_sample
from texframe.data.volumes.key_slices import key_slab
from texframe.data.volumes.slabs import Slab
from texframe.evaluation.result import Result
from texframe.evaluation.study import Study
from texframe.features.extraction import names_for
from texframe.features.layout import Block
from texframe.features.tiles import Tile
from texframe.features.volume_sums import interpolator_for
from texframe.models.fitting import NO_IMAGES

SAMPLE_SIDE = 112
MAX_IMAGES = 2000


class TellingPattern(NamedTuple):
    label: object
    name: str
    circles: list[Circle]
    sample: np.ndarray
    hits: np.ndarray | None  # where the sample has the pattern; None if the operator does not say


def sample_of(study: Study, image: int, form: Form) -> Sample:
    """An image, or the slice that stands for a volume."""
    source, mask = study.features.images[image], study.features.masks[image]
    return key_slab(source, mask, form).sample(0) if _is_volume(study, image) else load_sample(source, mask, form)


def _is_volume(study: Study, image: int) -> bool:
    return bool(study.features.tables.facts["depth"][image])


def telling_patterns(study: Study, result: Result, count: int = 6) -> list[TellingPattern]:
    """Of the features that the first draw kept, those furthest above their level in every other class."""
    draw = result.draws[0]
    (pipeline,), features = study.features.after_learning([result.pipeline], draw.train, NO_IMAGES, draw.seed)
    layout, train = pipeline.deciding_layout, draw.train[:: -(-len(draw.train) // MAX_IMAGES)]
    vectors, y = pipeline.image_vectors(features.tables, train), features.y[train]
    labels = np.unique(y)
    means = np.stack([vectors[y == label].mean(axis=0) for label in labels])
    spread = (vectors - means[labels.searchsorted(y)]).std(axis=0)
    # The typical spread is added so that a nearly empty bin does not win by having none.
    lead = np.diff(np.sort(means, axis=0)[-2:], axis=0)[0] / (spread + spread.mean() + 1e-12)
    candidates = np.array(result.outcomes[0].selected or range(len(lead)))
    best_for: dict[int, int] = {}
    for feature in candidates[np.argsort(-lead[candidates], kind="stable")]:
        if len(best_for) < count and lead[feature] > 0:
            best_for.setdefault(labels[means[:, feature].argmax()], feature)
    names, found = names_for(layout), []
    for label, feature in best_for.items():
        own = np.flatnonzero(y == label)
        typical = train[own[np.argsort(vectors[own, feature])[len(own) // 2]]]
        block = layout.block_of(column := feature % layout.n_features)
        own_feature = int(column - block.columns.start)
        circles = list(block.member.feature_pattern(own_feature))
        if _is_volume(study, typical):
            shown = _key_slice_with_marks(study, typical, block, own_feature)
        else:
            shown = _centre_with_marks(sample_of(study, typical, block.form), block, own_feature)
        found.append(TellingPattern(result.classes[label], names[column], circles, *shown))
    return found


def _centre_with_marks(sample: Sample, block: Block, feature: int) -> tuple[np.ndarray, np.ndarray | None]:
    """The middle of an image, and where a feature shows in it, from the same dense map that is pooled."""
    inputs = block.inputs([sample])
    dense = block.member.dense_map(inputs)
    plane = inputs[0].planes[1 if block.form == "rgb" else 0]  # green is the nearest to grey
    return _centre(plane, dense.shape), dense.read(_middle_tile(dense.shape)).marks(feature)


def _key_slice_with_marks(study: Study, image: int, block: Block, feature: int) -> tuple[np.ndarray, np.ndarray | None]:
    """The same for the slice that stands for a volume. Nothing is marked outside its region."""
    source, mask = study.features.images[image], study.features.masks[image]
    if block.member.takes == "volume":
        slab = key_slab(source, mask, block.form, block.member.margins).with_planes(block.planes)
        if interpolator := interpolator_for(block.member, slab):
            slab = reduce(Slab.followed_by, [*interpolator.add(slab), *interpolator.finish()])
        dense = block.member.volume_map(slab)
        marks = dense.read(_middle_tile(dense.shape)).marks(feature)
        return _centre(slab.planes[0][len(slab) // 2], dense.shape), marks
    margin = block.member.least_side // 2
    slab = key_slab(source, mask, block.form, lambda _: (0, margin, margin))
    plane, marks = _centre_with_marks(slab.sample(0), block, feature)
    if marks is None or slab.region is None:
        return plane, marks
    return plane, marks & _centre(slab.region[0], block.member.dense_map(block.inputs([slab.sample(0)])).shape)


def _middle_tile(shape: tuple[int, int]) -> Tile:
    top, left = (max(0, (length - SAMPLE_SIDE) // 2) for length in shape)
    return Tile(top, min(top + SAMPLE_SIDE, shape[0]), left, min(left + SAMPLE_SIDE, shape[1]))


def _centre(plane: np.ndarray, map_shape: tuple[int, int]) -> np.ndarray:
    """The pixels under the middle tile of a dense map, which leaves out equal margins at opposite edges."""
    top, left = np.subtract(plane.shape, map_shape) // 2
    return plane[top:, left:][_middle_tile(map_shape).area]
