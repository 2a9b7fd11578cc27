"""Maps the textures of a large image by classifying a sliding window."""

from typing import Any, NamedTuple

import numpy as np

from texframe.contracts import PatternOperator
from texframe.data.pictures import Source, in_bands, load_picture, name_of
from texframe.errors import ImageError, InputError
from texframe.features.layout import Layout
from texframe.features.norms import normalise
from texframe.features.windows import Axis, window_rows
from texframe.parallel import using_threads
from texframe.pipeline.model import Model, model_of
from texframe.progress import stage


class Segmentation(NamedTuple):
    """A class for every pixel.

    Attributes
    ----------
    labels : ndarray of the image's height and width
        Positions in ``classes``. The next index, ``len(classes)``, is unknown, and the one after it is outside the mask.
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
    """Give each pixel the class of the window centred on it.

    Parameters
    ----------
    model : Model or fitted TextureClassifier
    image : array or path
    window : int, optional
        The window's side; by default the size of the images or parts that the model was trained on.
    step : int, optional
        Pixels between windows; by default a sixteenth of the window, and more in a very large image.
    reject : float, optional
        Mark windows unlike any class as unknown, at about this rate of false alarms.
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
        grid = np.full((down.windows, across.windows), len(classes), np.min_scalar_type(len(classes) + 1))
        with using_threads(n_jobs), stage("Classifying windows", down.windows) as advance:
            for row, (values, present) in zip(grid, window_rows(picture, layout, down, across), strict=True):
                if present.any():
                    row[present] = _classify(model, normalise(values[present], layout, pipeline.norm), threshold)
                advance(1)
    except ImageError as error:
        raise ImageError(f"{name_of(image, 0)}: {error}") from error
    labels = grid.take(across.nearest_windows(), axis=1).take(down.nearest_windows(), axis=0)
    areas = np.zeros(len(classes) + 2)
    for y, line in enumerate(labels):
        if picture.mask is not None:
            line[~picture.mask[y]] = len(classes) + 1
        areas += np.bincount(line, minlength=len(areas))
    used = min(down.span * down.step, down.length), min(across.span * across.step, across.length)
    return Segmentation(labels, classes, areas[:-1] / areas[:-1].sum(), used)


def _classify(model: Model, vectors: np.ndarray, threshold: float | None) -> np.ndarray:
    winners = model.fitted.classify(vectors)[0]
    if threshold is not None:
        winners[model.window_novelty.strangeness(model.fitted.reduction.scale(vectors)) > threshold] = len(
            model.classes_
        )
    return winners
