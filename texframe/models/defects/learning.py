"""Learns a bank of cells from good images, and a threshold from holding them out in turn."""

from collections.abc import Iterator
from dataclasses import replace
from threading import Lock
from typing import NamedTuple

import numpy as np

from texframe.core.contracts import Operator
from texframe.core.discovery import get_registry
from texframe.core.errors import BadImages, ImageError, InputError
from texframe.core.recipe_names import DEFECTS, named_recipe
from texframe.core.registry import Registry
from texframe.core.specs import format_spec, parse_spec, split_joined
from texframe.data.sources import Images, as_masks, name_of
from texframe.features.extraction import layout_for
from texframe.features.layout import Layout, check_colour
from texframe.features.learning import fit_operator
from texframe.models.defects.bank import Bank
from texframe.models.defects.cells import Cells, Grid, Patch, View
from texframe.models.defects.maps import DefectMap
from texframe.models.defects.model import DefectModel, images_for_rate
from texframe.models.defects.sides import GoodImages
from texframe.runtime.progress import stage
from texframe.runtime.threads import parallel_map, settings_for_fitting

BANK_CELLS, BANK_VALUES = 8000, 2**25
MAX_FEATURES = 2**14
FOLDS, RUNS = 5, 20
LEAST_HELD_OUT, HELD_OUT_ALARMS = 300, 15  # images to hold out: so many, and enough for so many false alarms
KEPT_BYTES = 700_000_000  # of held-out images' vectors; those beyond it are computed again


def defect_operator(operator: str | Operator | None, registry: Registry | None) -> str | Operator:
    """The operator of the recipe "defects". A spec that names it too keeps the recipe's other settings."""
    if isinstance(operator, Operator) or (operator and not (registry or get_registry()).has("recipe", DEFECTS)):
        return operator
    default = named_recipe(DEFECTS, registry).operator
    if not isinstance(operator, str) or not isinstance(default, str):
        return default if operator is None else operator
    defaults = dict(map(parse_spec, split_joined(default)))
    members = map(parse_spec, split_joined(operator))
    return "+".join(format_spec(name, defaults.get(name, {}) | settings) for name, settings in members)


def defect_layout(images: Images, operator: str | Operator | None, colour: str, registry: Registry | None) -> Layout:
    check_colour(colour)
    try:
        layout = layout_for(images, defect_operator(operator, registry), None, colour, registry)
    except InputError as error:
        if operator is not None:
            raise
        raise InputError(f"{error}; or give an `operator` of local patterns, which finds far less") from error
    if layout.n_features > MAX_FEATURES:
        raise InputError(
            f"a cell cannot fill {layout.n_features:,} features; choose an `operator` with at most {MAX_FEATURES:,}"
        )
    return layout


def learn_defects(
    good: GoodImages, layout: Layout, false_alarms: float, min_area: int, seed: int, *, skip_bad: bool = False
) -> tuple[DefectModel, list[str]]:
    """The model, and what is wrong with the images that were skipped.

    Each image gives the bank an equal share of cells, so memory does not grow with their number.
    """
    images, count = good.dataset.images, len(good.dataset)
    masks, folds = as_masks(good.dataset.masks, count), _folds(good.groups)
    layout = replace(layout, operator=fit_operator(layout, images, masks, np.zeros(count, int), seed))
    order = np.random.default_rng(seed).permutation(count)
    is_held_out = order < max(LEAST_HELD_OUT, HELD_OUT_ALARMS * images_for_rate(false_alarms))
    shares = np.diff(np.arange(count + 1) * min(BANK_CELLS, BANK_VALUES // layout.n_features) // count)[order]
    reader = _Reader(good, layout, View.of(good.sizes), seed)
    with settings_for_fitting():
        examples, owners = reader.draw_examples(shares, is_held_out)
        errors = [f"{name_of(images[at], at)}: {why}" for at, why in sorted(reader.errors.items())]
        is_held_out[list(reader.errors)] = False
        if errors and not (skip_bad and len(np.unique(folds[owners])) > 1):
            raise BadImages(errors, count)
        maps = []
        with stage("Setting the threshold", int(is_held_out.sum())) as advance:
            for fold in np.unique(folds[is_held_out]):
                others = Bank.fit(examples[folds[owners] != fold], layout, seed)
                for scores in reader.held_out_scores(np.flatnonzero(is_held_out & (folds == fold)), others):
                    maps.append(scores)
                    advance(1)
        bank = Bank.fit(examples, layout, seed)
    peaks, medians = np.array(maps).T
    unit = float(np.median(medians))
    model = DefectModel(
        layout,
        reader.view,
        bank,
        unit,
        np.sort(peaks / unit),
        count - len(errors),
        len(np.unique(good.groups[is_held_out])),
        int(good.sizes.prod(axis=1).max()),
        any(mask is not None for mask in masks),
        false_alarms,
        min_area,
    )
    return model, errors


def _folds(groups: np.ndarray) -> np.ndarray:
    """Groups are dealt in runs, since neighbouring files often come from one part or batch though nothing says so."""
    _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    place = first.argsort().argsort()[group_of]
    return place * min(RUNS, len(first)) // len(first) % FOLDS


class _Kept(NamedTuple):
    patches: list[Patch]
    grid: Grid
    areas: np.ndarray


class _Reader:
    """Computes the good images' cells, and keeps those of held-out images while there is room."""

    def __init__(self, good: GoodImages, layout: Layout, view: View, seed: int) -> None:
        self.images, self.masks = good.dataset.images, as_masks(good.dataset.masks, len(good.dataset))
        self.layout, self.view, self.seed = layout, view, seed
        self.kept: dict[int, _Kept] = {}
        self.errors: dict[int, str] = {}
        self.room, self.lock = KEPT_BYTES, Lock()

    def draw_examples(self, shares: np.ndarray, is_held_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """So many random cells of each image, and the image of each cell."""
        wanted, drawn = np.flatnonzero((shares > 0) | is_held_out).tolist(), []
        with stage("Describing good images", len(wanted)) as advance:
            for vectors in parallel_map(lambda at: self._draw(at, shares[at], is_held_out[at]), wanted):
                drawn.append(vectors)
                advance(1)
        return np.concatenate(drawn), np.repeat(wanted, list(map(len, drawn)))

    def held_out_scores(self, images: np.ndarray, bank: Bank) -> Iterator[tuple[float, float]]:
        """Each image's score and its median cell's."""

        def scores(at: int) -> tuple[float, float]:
            if kept := self.kept.pop(at, None):
                found = DefectMap.of_patches(map(bank.judge, kept.patches), kept.grid, kept.areas)
            else:
                found = DefectMap.of_cells(self._cells(at), bank)
            return found.score(), float(np.median(found.judged))

        return parallel_map(scores, images.tolist())

    def _cells(self, at: int) -> Cells:
        return Cells(self.images[at], self.masks[at], self.layout, self.view)

    def _draw(self, at: int, share: int, is_held_out: bool) -> np.ndarray:
        """Every cell gets a random key, and the lowest keys win, so the patches can be forgotten as they come."""
        rng = np.random.default_rng([self.seed, at])
        keys, drawn = np.empty(0), np.empty((0, self.layout.n_features), np.float32)
        try:
            cells = self._cells(at)
            patches = cells.map_patches(lambda patch: patch)
            if is_held_out and self._reserve(cells.is_inside.sum() * self.layout.n_features * drawn.itemsize):
                self.kept[at] = _Kept(list(patches), cells.grid, cells.areas)
                patches = iter(self.kept[at].patches)
            for patch in patches:
                own = rng.random(len(patch.vectors))
                if (enters := own < (keys.max(initial=0) if len(keys) == share else 1)).any():
                    keys, drawn = np.r_[keys, own[enters]], np.concatenate([drawn, patch.vectors[enters]])
                    best = keys.argsort()[:share]
                    keys, drawn = keys[best], drawn[best]
        except ImageError as error:
            self.errors[at] = str(error)
            return drawn[:0]
        return drawn

    def _reserve(self, size: int) -> bool:
        with self.lock:
            fits = size <= self.room
            self.room -= size * fits
        return fits
