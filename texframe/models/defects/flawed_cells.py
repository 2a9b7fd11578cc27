"""The features of flaws that are drawn on good images."""

from typing import NamedTuple

import numpy as np

from texframe.data.samples import Sample, load_forms
from texframe.data.sources import Mask, Source
from texframe.features.layout import Layout
from texframe.models.defects.cells import Cells, View
from texframe.models.defects.flaws import FLAWS_AN_IMAGE, draw_flaws

LEAST_COVER = 0.5  # of the flaw's most covered cell


class FlawedCell(NamedTuple):
    kind: int
    vector: np.ndarray  # the mean of the cells that one flaw covers


def flawed_cells(
    image: Source, mask: Mask, layout: Layout, view: View, turn: int, rng: np.random.Generator
) -> list[FlawedCell]:
    """Each ``turn`` goes on to the next few kinds. Of a large image, one view is enough."""
    forms = load_forms(image, mask, layout.forms)
    area = _random_view(forms[0], view, rng)
    flawed, flaws = draw_flaws([form.crop(area) for form in forms], turn * FLAWS_AN_IMAGE, rng)
    cells = Cells(flawed, layout, view)
    vectors, present = np.zeros((*cells.grid.shape, layout.n_features), np.float32), np.zeros(cells.grid.shape, bool)
    for patch in cells.map_patches(lambda patch: patch):
        vectors[patch.cells.area][patch.present], present[patch.cells.area] = patch.vectors, patch.present
    covers = [(kind, cells.grid.areas(opacity) * present) for kind, opacity in flaws]
    return [
        FlawedCell(kind, vectors[cover >= LEAST_COVER * cover.max()].mean(axis=0))
        for kind, cover in covers
        if cover.any()
    ]


def _random_view(sample: Sample, view: View, rng: np.random.Generator) -> tuple[slice, slice]:
    """Around a pixel that is inside the mask."""
    inside = np.broadcast_to(True, sample.shape) if sample.mask is None else sample.mask
    row = rng.choice(np.flatnonzero(inside.any(axis=1)))
    centre, spans = (row, rng.choice(np.flatnonzero(inside[row]))), []
    for middle, side, length in zip(centre, view.shape_for(sample.shape), sample.shape, strict=True):
        start = max(0, min(middle - side // 2, length - side))
        spans.append(slice(start, start + side))
    return spans[0], spans[1]
