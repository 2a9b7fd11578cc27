"""Finds the patterns that best tell a class from the others, and where they lie in an image."""

from typing import NamedTuple

import numpy as np

from texframe.core.contracts import Circle, PatternOperator
from texframe.data.samples import Form, Sample, load_sample
from texframe.evaluation.engine import Study
from texframe.evaluation.result import Result
from texframe.features.coding import Coder, Tile
from texframe.features.extraction import names_for
from texframe.features.layout import Block, Layout

SAMPLE_SIDE = 112
MAX_IMAGES = 2000


class TellingPattern(NamedTuple):
    label: object
    name: str
    circles: list[Circle]
    sample: np.ndarray
    hits: np.ndarray | None  # where the sample has the pattern; None for a descriptor


def sample_of(study: Study, image: int, form: Form) -> Sample:
    masks = study.dataset.masks
    return load_sample(study.dataset.images[image], None if masks is None else masks[image], form)


def locate(layout: Layout, feature: int) -> tuple[Block, int, int]:
    """A feature's block, its histogram there, and its code."""
    for block in layout.blocks:
        for histogram, bins in enumerate(block.histograms()):
            if bins.start <= feature < bins.stop:
                return block, histogram, feature - bins.start
    raise IndexError(feature)


def telling_patterns(study: Study, result: Result, count: int = 6) -> list[TellingPattern]:
    """Of the features that the first draw kept, those furthest above their level in every other class."""
    pipeline = next(each for each in study.pipelines if each.specs is result.specs)
    layout, train = pipeline.deciding_layout, result.draws[0].train
    train = train[:: -(-len(train) // MAX_IMAGES)]
    vectors, y = pipeline.image_vectors(study.labelled.described, train), study.labelled.y[train]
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
        picture = sample_of(study, typical, layout.form)
        feature %= layout.n_features
        found.append(TellingPattern(result.classes[label], names[feature], *_show(picture, *locate(layout, feature))))
    return found


def _show(
    picture: Sample, block: Block, histogram: int, code: int
) -> tuple[list[Circle], np.ndarray, np.ndarray | None]:
    plane = picture.planes[block.channels.samples]
    if not isinstance(block.member, PatternOperator):
        return [], plane[:SAMPLE_SIDE, :SAMPLE_SIDE], None
    coder = Coder(block.member, picture, block.channels)
    top, left = (max(0, (length - SAMPLE_SIDE) // 2) for length in coder.shape)
    shown = Tile(top, min(top + SAMPLE_SIDE, coder.shape[0]), left, min(left + SAMPLE_SIDE, coder.shape[1]))
    if block.member.tileable:
        hits = coder.codes(shown, coder.means())[histogram] == code
    else:
        hits = coder.codes(coder.tiles()[0], coder.means())[histogram][shown.area] == code
    counted, sample = coder.counted(shown), plane[coder.margin :, coder.margin :][shown.area]
    return list(block.member.pattern(histogram, code)), sample, hits if counted is None else hits & counted
