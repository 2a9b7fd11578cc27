"""Turns scenes with painted regions into a dataset of labelled windows. Each scene is decoded once."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from texframe.core.errors import BadImages, ImageError, InputError
from texframe.data.dataset import Dataset
from texframe.data.groups import Duplicates, linked_groups, near_pairs
from texframe.data.masks import load_mask
from texframe.data.names import is_blank
from texframe.data.pixels import intersection, load_pixels
from texframe.data.reader_contract import Decoded
from texframe.data.regions import Regions, load_regions
from texframe.data.samples import in_form
from texframe.data.sources import Cutout, name_of
from texframe.limits import check_side
from texframe.runtime.progress import stage
from texframe.runtime.threads import parallel_map

LEAST_WINDOW, MOST_WINDOW, WINDOWS_ACROSS = 48, 96, 8  # the default is an eighth of the scene, within these sides
STEPS = 6  # windows along a stroke, for each window's width
WINDOWS_A_CLASS, LEAST_WINDOWS = 400, 8  # over all scenes; and for each class of each scene
LEAST_INSIDE = 0.5  # the share of a window that the scene's mask must leave
WHOLE_IMAGE = None  # the label of windows from an image that has a label, and nothing painted


class _Window(NamedTuple):
    cutout: Cutout
    label: Any
    block: tuple[int, int]  # a square of two windows' width


class _Scene(NamedTuple):
    windows: list[_Window]
    window: int
    digest: bytes
    signature: np.ndarray | None


class PaintedWindows(NamedTuple):
    dataset: Dataset  # each window's group is its scene's, which the scene's copies share
    blocks: np.ndarray  # smaller groups, of windows that lie close together
    skipped: list[str]


def cut_windows(scenes: Dataset, margin: int, duplicates: Duplicates, *, skip_bad: bool) -> PaintedWindows:
    """Windows are centred on painted pixels, however thin the stroke, and have a margin for the operator to consume."""
    cut, errors = {}, []
    with stage("Cutting windows", len(scenes)) as advance:
        for at, found in enumerate(_each_scene(scenes, margin, duplicates)):
            if isinstance(found, str):
                errors.append(found)
            else:
                cut[at] = found
            advance(1)
    if errors and not (skip_bad and cut):
        raise BadImages(errors, len(scenes))
    cut = _with_own_labels(scenes, cut)
    owners = np.array([at for at, scene in cut.items() for _ in scene.windows], int)
    windows = [each for scene in cut.values() for each in scene.windows]
    if not windows:
        raise InputError(f"nothing is painted in the regions of {scenes.name}")
    if len({isinstance(each.label, str) for each in windows}) > 1:
        raise InputError(f"some regions of {scenes.name} are painted in colour, and some in grey levels or indices")
    paths, keys, representative = scenes.paths, scenes.group_keys(), _representatives(scenes, cut, duplicates)
    groups = [
        paths[representative[at]] if keys[representative[at]] is None else keys[representative[at]]
        for at in owners.tolist()
    ]
    dataset = replace(
        scenes,
        images=[each.cutout for each in windows],
        labels=[each.label for each in windows],
        groups=groups,
        masks=None,
        found_masks=None,
        regions=None,
        window=next(iter(cut.values())).window,
        problems=scenes.problems_of_pieces(owners),
    )
    blocks = linked_groups(
        [(representative[at], each.block) for at, each in zip(owners.tolist(), windows, strict=True)]
    )
    return PaintedWindows(dataset, blocks, errors)


def _with_own_labels(scenes: Dataset, cut: dict[int, _Scene]) -> dict[int, _Scene]:
    """Regions that are all of one value only say where to look, so the images' own labels are the classes."""
    values = {each.label for scene in cut.values() for each in scene.windows} - {WHOLE_IMAGE}
    are_masks = len(values) == 1 and not any(is_blank(scenes.labels[at]) for at in cut)
    return {
        at: scene._replace(
            windows=[
                each._replace(label=scenes.labels[at]) if are_masks else each
                for each in scene.windows
                if are_masks or each.label is not WHOLE_IMAGE
            ]
        )
        for at, scene in cut.items()
    }


def _representatives(scenes: Dataset, cut: dict[int, _Scene], duplicates: Duplicates) -> dict[int, int]:
    """For each scene, one that stands for all its copies and its given group."""
    kept, pairs = list(cut), []
    if duplicates == "near":
        signatures: list[Any] = [scene.signature for scene in cut.values()]
        pairs = near_pairs(np.stack(signatures), np.arange(len(kept))).tolist()
    keys = scenes.group_keys()
    groups = linked_groups([keys[at] for at in kept], [scene.digest for scene in cut.values()], pairs=pairs)
    return {at: kept[group] for at, group in zip(kept, groups.tolist(), strict=True)}


def _each_scene(scenes: Dataset, margin: int, duplicates: Duplicates) -> Iterator[_Scene | str]:
    """Unless a window is given, the first usable scene sets its size for all."""
    window, at = scenes.window, 0
    while window is None and at < len(scenes):
        yield (found := _try_scene(scenes, margin, duplicates, None, at))
        window, at = None if isinstance(found, str) else found.window, at + 1
    yield from parallel_map(partial(_try_scene, scenes, margin, duplicates, window), range(at, len(scenes)))


def _try_scene(scenes: Dataset, margin: int, duplicates: Duplicates, window: int | None, at: int) -> _Scene | str:
    """A scene's windows, or why it cannot be used."""
    name, mask = name_of(scenes.images[at], at), None if scenes.masks is None else scenes.masks[at]
    try:
        image = load_pixels(scenes.images[at])
        surface, signature = in_form(image, None, "surface"), None
        if duplicates == "near":
            from texframe.data.duplicates import signature as signature_of

            signature = signature_of(surface.planes[0], surface.mask)
        if mask is not None:
            image = image._replace(valid=intersection(image.valid, load_mask(mask, image)))
        window = window or int(np.clip(min(surface.shape) // WINDOWS_ACROSS // 4 * 4, LEAST_WINDOW, MOST_WINDOW))
        check_side(surface.shape, 2 * margin + 1)
        painted: Any = scenes.regions[at] if scenes.regions is not None else None
        has_label = not is_blank(scenes.labels[at])
        regions = None if painted is None else load_regions(painted, image, has_label=has_label)
        if has_label and not (regions and regions.labels):
            regions = Regions(np.ones(surface.shape, np.uint8), {1: WHOLE_IMAGE})
        windows = [] if regions is None else _windows(name, image, regions, window, margin, len(scenes))
    except ImageError as error:
        return f"{name}: {error}"
    return _Scene(windows, window, surface.digest(), signature)


def _windows(name: str, image: Decoded, regions: Regions, window: int, margin: int, n_scenes: int) -> list[_Window]:
    shape, side = np.array(image.pixels.shape[:2]), window + 2 * margin
    values = regions.values if image.valid is None else regions.values * image.valid
    centres, windows = _centres(values, max(1, window // STEPS)), []
    most = max(LEAST_WINDOWS, WINDOWS_A_CLASS // n_scenes)
    for value, label in regions.labels.items():
        corners = np.unique(
            np.clip(centres[centres[:, 0] == value, 1:] - side // 2, 0, np.maximum(shape - side, 0)), axis=0
        )
        taken = []
        for top, left in np.random.default_rng(0).permutation(corners).tolist():
            area = slice(top, top + side), slice(left, left + side)
            if image.valid is None or image.valid[area].mean() >= LEAST_INSIDE:
                piece = image._replace(
                    pixels=image.pixels[area].copy(), valid=None if image.valid is None else image.valid[area].copy()
                )
                block = top // (2 * window), left // (2 * window)
                taken.append(_Window(Cutout(f"{name} at {left + side // 2},{top + side // 2}", piece), label, block))
            if len(taken) == most:
                break
        if not taken:
            raise ImageError(
                f"the class {label} is painted only where its mask leaves too little for `window={window}`"
            )
        windows += taken
    return windows


def _centres(values: np.ndarray, step: int) -> np.ndarray:
    """The value, row and column of one painted pixel of each value in each square of a grid."""
    found = [np.empty((0, 3), np.int64)]
    for top in range(0, len(values), step):
        columns, rows = np.nonzero(values[top : top + step].T)
        own = values[top + rows, columns].astype(np.int64)
        first = np.unique(own * values.shape[1] + columns // step, return_index=True)[1]
        found.append(np.c_[own[first], top + rows[first], columns[first]])
    return np.concatenate(found)
