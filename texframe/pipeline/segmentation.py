"""Maps the textures of a large image by classifying a sliding window."""

from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from texframe.contracts import PatternOperator
from texframe.data.pictures import Source, in_bands, load_picture, name_of
from texframe.errors import ImageError, InputError
from texframe.features.layout import Layout
from texframe.features.norms import normalise
from texframe.features.windows import Axis, SlidingWindow, cell_rows
from texframe.parallel import parallel_map, using_threads
from texframe.pipeline.model import Model, model_of
from texframe.progress import stage

SHIFT = 0.7  # how far from its centre, in half windows, a window may label a pixel
MIXED_RATE = 0.05  # a window stranger than all but this share of the training data may be a mixture
LEAST_HALF = 48  # pixels; the histograms of smaller windows are too noisy to place a border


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
    mask: Source | None = None,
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
    layout = Layout(pipeline.operator, None, pipeline.recipe.colour, pipeline.bands)
    size = model.window if window is None else (window, window)
    least = 1 + 2 * max(
        (each.margin for each in layout.operator.members if isinstance(each, PatternOperator)), default=0
    )
    if window is not None and window < least:
        raise InputError(f"the window must be at least {least} pixels for this operator, not {window}")
    if step is not None and step < 1:
        raise InputError(f"the step must be at least 1 pixel, not {step}")
    threshold = None if reject is None else model.window_novelty.threshold(reject)
    try:
        picture = in_bands(load_picture(image, mask, grey=layout.colour == "grey"), layout.bands)
        step = step or max(4, min(size) // 16, max(picture.shape) // 400)
        down, across = (Axis.of(length, side, step) for length, side in zip(picture.shape, size, strict=True))
        sizes = dict.fromkeys([(down, across), (down.halved(LEAST_HALF), across.halved(LEAST_HALF))])
        grids = [_Grid(model, SlidingWindow(picture, layout, *axes)) for axes in sizes]
        with using_threads(n_jobs), stage("Classifying windows", down.cells) as advance:
            for cell_row in cell_rows(picture, layout, down, across):
                deque(parallel_map(partial(_Grid.push, cell_row=cell_row), grids), 0)
                advance(1)
    except ImageError as error:
        raise ImageError(f"{name_of(image, 0)}: {error}") from error
    labels = _pixel_labels(grids[0], grids[-1], threshold)
    areas = np.zeros(len(classes) + 2)
    for y, line in enumerate(labels):
        if picture.mask is not None:
            line[~picture.mask[y]] = len(classes) + 1
        areas += np.bincount(line, minlength=len(areas))
    used = min(down.span * down.step, down.length), min(across.span * across.step, across.length)
    return Segmentation(labels, classes, areas[:-1] / areas[:-1].sum(), used)


class _Grid:
    """The class and the strangeness of every window of one size."""

    def __init__(self, model: Model, window: SlidingWindow) -> None:
        self.model, self.window, self.axes, self.unknown = (
            model,
            window,
            (window.down, window.across),
            len(model.classes_),
        )
        self.winners = np.full([axis.windows for axis in self.axes], self.unknown, np.min_scalar_type(self.unknown + 1))
        self.strangeness = np.full(self.winners.shape, np.inf)

    def push(self, cell_row: np.ndarray) -> None:
        completed, fitted = self.window.push(cell_row), self.model.fitted
        if completed is not None and completed[2].any():
            row, values, present = completed
            vectors = normalise(values[present], self.window.layout, self.model.pipeline.norm)
            self.winners[row, present] = fitted.classify(vectors)[0]
            self.strangeness[row, present] = self.model.window_novelty.strangeness(fitted.reduction.scale(vectors))

    def at(self, grid: np.ndarray, pixels: Sequence[np.ndarray], reaches: Sequence[int] = (0, 0)) -> np.ndarray:
        """The values of the windows centred on these rows and columns, from a grid that is wider by the reaches."""
        for along, (axis, wanted, reach) in enumerate(zip(self.axes, pixels, reaches, strict=True)):
            grid = grid.take(axis.centred_windows()[wanted] + reach, axis=along, mode="clip")
        return grid

    def most_familiar(self, pixels: Sequence[np.ndarray]) -> np.ndarray:
        """The class of the least strange window among those that lie well around each pixel."""
        winners, strangeness = self.winners, self.strangeness
        reaches = [int((axis.span - 1) // 2 * SHIFT) for axis in self.axes]
        for reach in reaches:  # along the first axis, and then along the second
            padding, length = [(2 * reach, 2 * reach), (0, 0)], len(winners) + 2 * reach
            labels = np.pad(winners, padding, constant_values=self.unknown)
            values = np.pad(strangeness, padding, constant_values=np.inf)
            winners, strangeness = labels[reach:][:length].copy(), values[reach:][:length].copy()
            for shift in range(2 * reach + 1):
                np.copyto(winners, labels[shift:][:length], where=values[shift:][:length] < strangeness)
                np.minimum(strangeness, values[shift:][:length], out=strangeness)
            winners, strangeness = winners.T, strangeness.T
        return self.at(winners, pixels, reaches)


def _pixel_labels(whole: _Grid, half: _Grid, threshold: float | None) -> np.ndarray:
    """A window across a border holds a mixture, which is often taken for a third class.

    So a pixel takes the most familiar window around it, and one of half the size where its own window is unfamiliar.
    """
    # Only where a pixel's windows change need anything be worked out.
    keys = [
        first.centred_windows() + second.centred_windows() for first, second in zip(whole.axes, half.axes, strict=True)
    ]
    pixels, spread = zip(*(np.unique(key, return_index=True, return_inverse=True)[1:] for key in keys), strict=True)
    labels, strangeness, novelty = (
        whole.most_familiar(pixels),
        whole.at(whole.strangeness, pixels),
        whole.model.window_novelty,
    )
    if len(novelty.known):
        finer = half.most_familiar(pixels)
        np.copyto(labels, finer, where=(strangeness > novelty.threshold(MIXED_RATE)) & (finer != half.unknown))
    if threshold is not None:
        labels[strangeness > threshold] = whole.unknown
    return labels.take(spread[1], axis=1).take(spread[0], axis=0)
