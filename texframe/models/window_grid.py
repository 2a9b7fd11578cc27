"""From the classes of overlapping windows to the classes of pixels."""

from collections.abc import Sequence

import numpy as np

from texframe.features.norms import normalise
from texframe.features.windows import SlidingWindow
from texframe.models.model import Model

SHIFT = 0.7  # how far from its centre, in half windows, a window may label a pixel
MIXED_RATE = 0.05  # a window more novel than all but this share of the training data may be a mixture
CORE, NEARBY = 0.25, 0.3  # in windows: how deep an area must be, and how far its border may then move


class WindowGrid:
    """The class and the novelty score of every window of one size."""

    def __init__(self, model: Model, window: SlidingWindow) -> None:
        self.model, self.window = model, window
        self.axes, self.unknown = (window.down, window.across), len(model.classes_)
        self.winners = np.full([axis.windows for axis in self.axes], self.unknown, np.min_scalar_type(self.unknown + 1))
        self.novelty_scores = np.full(self.winners.shape, np.inf)
        # Only the borders of painted models need every class's score.
        self.scores = np.zeros((*self.winners.shape, self.unknown * model.is_painted), np.float32)

    def push(self, cell_row: np.ndarray) -> None:
        completed, fitted = self.window.push(cell_row), self.model.fitted
        if completed is not None and completed.present.any():
            row, values, present = completed
            vectors = normalise(values[present], self.window.layout, self.model.pipeline.norm)
            self.winners[row, present], scores = fitted.classify(vectors)
            if self.model.is_painted:
                self.scores[row, present] = scores
            self.novelty_scores[row, present] = self.model.window_novelty.search.scores(fitted.reduction.scale(vectors))

    def at(self, grid: np.ndarray, pixels: Sequence[np.ndarray], reaches: Sequence[int] = (0, 0)) -> np.ndarray:
        """The values of the windows centred on these rows and columns, from a grid that is wider by the reaches."""
        for along, (axis, wanted, reach) in enumerate(zip(self.axes, pixels, reaches, strict=True)):
            grid = grid.take(axis.centred_windows()[wanted] + reach, axis=along, mode="clip")
        return grid

    def most_familiar(self, pixels: Sequence[np.ndarray]) -> np.ndarray:
        """The class of the least novel window among those that lie well around each pixel."""
        winners, novelty_scores = self.winners, self.novelty_scores
        reaches = [int((axis.span - 1) // 2 * SHIFT) for axis in self.axes]
        for reach in reaches:  # along the first axis, and then along the second
            padding, length = [(2 * reach, 2 * reach), (0, 0)], len(winners) + 2 * reach
            labels = np.pad(winners, padding, constant_values=self.unknown)
            values = np.pad(novelty_scores, padding, constant_values=np.inf)
            winners, novelty_scores = labels[reach:][:length].copy(), values[reach:][:length].copy()
            for shift in range(2 * reach + 1):
                np.copyto(winners, labels[shift:][:length], where=values[shift:][:length] < novelty_scores)
                np.minimum(novelty_scores, values[shift:][:length], out=novelty_scores)
            winners, novelty_scores = winners.T, novelty_scores.T
        return self.at(winners, pixels, reaches)


def pixel_labels(whole: WindowGrid, half: WindowGrid, threshold: float | None) -> np.ndarray:
    """A window across a border holds a mixture, which is often taken for a third class.

    So a pixel takes the most familiar window around it, and one of half the size where its own window is unfamiliar.
    """
    # Only where a pixel's windows change need anything be worked out.
    keys = [
        first.centred_windows() + second.centred_windows() for first, second in zip(whole.axes, half.axes, strict=True)
    ]
    pixels, spread = zip(*(np.unique(key, return_index=True, return_inverse=True)[1:] for key in keys), strict=True)
    labels, novelty_scores = whole.most_familiar(pixels), whole.at(whole.novelty_scores, pixels)
    novelty = whole.model.window_novelty
    if len(novelty.known):
        finer = half.most_familiar(pixels)
        np.copyto(labels, finer, where=(novelty_scores > novelty.threshold(MIXED_RATE)) & (finer != half.unknown))
    if whole.model.is_painted:
        labels = _with_sharp_borders(labels, whole, pixels)
    if threshold is not None:
        labels[novelty_scores > threshold] = whole.unknown
    return labels.take(spread[1], axis=1).take(spread[0], axis=0)


def _with_sharp_borders(labels: np.ndarray, grid: WindowGrid, pixels: Sequence[np.ndarray]) -> np.ndarray:
    """Among the classes that fill some area nearby, take the one that the window centred here scores highest.

    That leaves out the third class that a mixture may look like, and puts a border where a window is half of each side.
    """
    from scipy.ndimage import maximum_filter, minimum_filter

    def box(reach: float) -> list[int]:
        sides = [axis.span * len(own) / axis.cells for axis, own in zip(grid.axes, pixels, strict=True)]
        return [2 * round(side * reach) + 1 for side in sides]

    sharp, highest = labels.copy(), np.where(grid.at(grid.winners, pixels) == grid.unknown, np.inf, -np.inf)
    for label in np.setdiff1d(labels, grid.unknown):
        scores = grid.at(grid.scores[..., label], pixels)
        wins = maximum_filter(minimum_filter(labels == label, box(CORE)), box(CORE + NEARBY)) & (scores > highest)
        sharp[wins], highest[wins] = label, scores[wins]
    return sharp
