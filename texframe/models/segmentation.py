"""Maps the textures of a large image by classifying a sliding window."""

from collections import deque
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from texframe.core.errors import ImageError, InputError
from texframe.data.samples import load_forms
from texframe.data.sources import Mask, Source, name_of
from texframe.features.layout import Layout
from texframe.features.windows import PATCH_SIDE, Axis, Scene, SlidingWindow
from texframe.limits import check_side
from texframe.models.model import IS_GREY, Model, model_of
from texframe.models.window_grid import WindowGrid, pixel_labels
from texframe.runtime.progress import stage
from texframe.runtime.threads import parallel_map, using_threads

LEAST_HALF = 48  # pixels; the histograms of smaller windows are too noisy to place a border
PATCHES_ACROSS, LEAST_PATCH = 32, 16  # for a model of painted regions; the second is in pixels


class Segmentation(NamedTuple):
    """A class for every pixel.

    Attributes
    ----------
    labels : ndarray of the image's height and width
        Positions in ``classes``. The next index, ``len(classes)``, is unknown, and the one after it is masked out.
    classes : list
    shares : ndarray
        The share of the area inside the mask that each class has and, last, that is unknown.
    window : (int, int)
        The height and width that were used.
    """

    labels: np.ndarray
    classes: list[Any]
    shares: np.ndarray
    window: tuple[int, int]


def segment(
    model: Any,
    image: Source,
    *,
    window: int | None = None,
    step: int | None = None,
    reject: float | None = None,
    mask: Mask = None,
    n_jobs: int | None = None,
) -> Segmentation:
    """Classify a sliding window over an image, and give each pixel a class.

    Parameters
    ----------
    model : Model or fitted TextureClassifier
    image : array or path
    window : int, optional
        The window's side; by default the size of the images or parts that the model was trained on.
    step : int, optional
        Pixels between windows; by default a sixteenth of the window, and more in a very large image.
    reject : float, optional
        Mark a pixel as unknown if the window centred on it is unlike any class,
        at about this rate of false alarms.
    mask : array or path, optional
    n_jobs : int, optional

    Returns
    -------
    Segmentation
    """
    model = model_of(model)
    pipeline, classes = model.pipeline, model.classes_.tolist()
    if pipeline.strategy.trains_on == "side by side":
        raise InputError(
            "a model with the strategy concat depends on where its parts lie, so it cannot classify a window"
        )
    layout = Layout(pipeline.operator, None, pipeline.colour, pipeline.bands)
    size = model.window if window is None else (window, window)
    if window is not None and window < layout.least_side:
        raise InputError(f"the window must be at least {layout.least_side} pixels for this operator, not {window}")
    if step is not None and step < 1:
        raise InputError(f"the step must be at least 1 pixel, not {step}")
    threshold = None if reject is None else model.window_novelty.threshold(reject)
    try:
        samples = load_forms(image, mask, layout.forms)
        sample = samples[0]
        check_side(sample.shape, layout.least_side)
        if model.needs_colour and all(each.is_grey() for each in samples):
            raise ImageError(IS_GREY)
        scene = Scene(dict(zip(layout.forms, samples, strict=True)), layout, model.image_size)
        step = step or _default_step(min(size), max(sample.shape))
        down, across = (Axis.of(length, side, step) for length, side in zip(sample.shape, size, strict=True))
        sizes = dict.fromkeys([(down, across), (down.halved(LEAST_HALF), across.halved(LEAST_HALF))])
        grids = [WindowGrid(model, SlidingWindow(scene, *axes)) for axes in sizes]
        with using_threads(n_jobs), stage("Classifying windows", down.cells) as advance:
            for cell_row in scene.cell_rows(down, across, _patch_side(model, sample.shape)):
                deque(parallel_map(partial(WindowGrid.push, cell_row=cell_row), grids), 0)
                advance(1)
    except ImageError as error:
        raise ImageError(f"{name_of(image, 0)}: {error}") from error
    labels = pixel_labels(grids[0], grids[-1], threshold)
    areas = np.zeros(len(classes) + 2)
    for y, line in enumerate(labels):
        if sample.mask is not None:
            line[~sample.mask[y]] = len(classes) + 1
        areas += np.bincount(line, minlength=len(areas))
    used = min(down.span * down.step, down.length), min(across.span * across.step, across.length)
    return Segmentation(labels, classes, areas[:-1] / areas[:-1].sum(), used)


def _patch_side(model: Model, shape: tuple[int, int]) -> int:
    """Painted windows are small, so a large patch across a border would misplace it. But small patches are slow."""
    return int(np.clip(max(shape) // PATCHES_ACROSS, LEAST_PATCH, PATCH_SIDE)) if model.is_painted else PATCH_SIDE


def _default_step(window: int, length: int) -> int:
    """A whole number of steps comes close to the window."""
    steps = max(1, round(window / max(4, window / 16, length / 400)))
    return round(window / steps)
