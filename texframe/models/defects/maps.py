"""An image's defect map, and the score and boxes that follow from it."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy  # ndimage is loaded on first use, so that loading a classifier does not pay for it
from PIL import Image

from texframe.core.errors import ImageError
from texframe.features.tiles import spans
from texframe.models.defects.bank import Bank, JudgedPatch
from texframe.models.defects.cells import Cells, Grid

PEAK_CELLS = 3
BACKGROUND_QUANTILE, BACKGROUND_SHARE = 0.25, 0.5
GAP_CELLS, GAP_BLUR = 3, 1.5
TOUCHING = np.ones((3, 3), bool)
STRIP_PIXELS = 2**20


class Box(NamedTuple):
    """A defect, in pixels from the top left. Its ``area`` counts its own pixels, and ``score`` is its highest."""

    x: int
    y: int
    width: int
    height: int
    area: int
    score: float


@dataclass(frozen=True, eq=False)
class DefectMap:
    """How unlike the good images each cell of an image is.

    Attributes
    ----------
    scores : ndarray of shape (rows, columns)
    areas : ndarray of shape (rows, columns)
        The pixels that each cell has inside the mask; 0 where it was not judged.
    grid : (ndarray, ndarray)
        The pixels at which the rows and the columns start and, last, the image's side.
    """

    scores: np.ndarray
    areas: np.ndarray
    grid: Grid

    @classmethod
    def of_cells(cls, cells: Cells, bank: Bank) -> "DefectMap":
        return cls.of_patches(cells.map_patches(bank.judge), cells.grid, cells.areas)

    @classmethod
    def of_patches(cls, patches: Iterable[JudgedPatch], grid: Grid, areas: np.ndarray) -> "DefectMap":
        scores, present = np.zeros(grid.shape, np.float32), np.zeros(grid.shape, bool)
        for cells, own, distances in patches:
            scores[cells.area][own], present[cells.area] = distances, own
        if not np.isfinite(scores).all():
            raise ImageError("its features are too large to be compared")
        # A new batch or lamp lifts a whole map. Only part of that is forgiven, so that a wholly wrong surface is found.
        scores -= BACKGROUND_SHARE * np.quantile(scores[present], BACKGROUND_QUANTILE)
        if not present.all():
            scores = scores[
                *scipy.ndimage.distance_transform_edt(~present, return_distances=False, return_indices=True)
            ]
        # The inside of a large defect often looks better than its rim. Such gaps are filled, and peaks stay sharp.
        filled = scipy.ndimage.gaussian_filter(scipy.ndimage.grey_closing(scores, GAP_CELLS), GAP_BLUR, mode="nearest")
        return cls(np.maximum(scores, filled).clip(0), areas * present, grid)

    def in_units_of(self, unit: float) -> "DefectMap":
        return replace(self, scores=self.scores / np.float32(unit))

    @property
    def judged(self) -> np.ndarray:
        """The scores of the cells that were judged."""
        return self.scores[self.areas > 0]

    def score(self, min_area: int = 0) -> float:
        """The mean of the highest few cells; but no more than the level that a region of ``min_area`` reaches."""
        levels = np.sort(self.judged)[::-1]
        peak = float(levels[:PEAK_CELLS].mean(dtype=np.float64))
        if not min_area:
            return peak
        first = bisect_left(levels, True, key=lambda level: self._regions(self.scores >= level)[1].max() >= min_area)
        return min(peak, float(levels[first])) if first < len(levels) else 0.0

    def boxes(self, threshold: float, min_area: int = 0) -> list[Box]:
        """Around each region of cells over the threshold, the highest first."""
        regions, areas = self._regions(self.scores > np.float64(threshold))
        boxes = []
        for number, (rows, columns) in enumerate(scipy.ndimage.find_objects(regions), 1):
            if areas[number] >= min_area:
                top, bottom = self.grid.rows[[rows.start, rows.stop]].tolist()
                left, right = self.grid.columns[[columns.start, columns.stop]].tolist()
                peak = self.scores[rows, columns][regions[rows, columns] == number].max()
                boxes.append(Box(left, top, right - left, bottom - top, int(areas[number]), float(peak)))
        return sorted(boxes, key=lambda box: -box.score)

    def pixels(self, shape: tuple[int, int] | None = None) -> np.ndarray:
        """The scores, interpolated to the image's height and width, or to another."""
        return np.vstack([strip for _, strip in self.strips(shape)])

    def strips(self, shape: tuple[int, int] | None = None) -> Iterator[tuple[slice, np.ndarray]]:
        """`pixels` a few rows at a time, each with its place."""
        (height, width), (rows, columns) = shape or self.grid.image_shape, self.scores.shape
        picture = Image.fromarray(self.scores)
        for top, bottom in spans(height, max(1, STRIP_PIXELS // width)):
            source = 0, top * rows / height, columns, bottom * rows / height
            strip = picture.resize((width, bottom - top), Image.Resampling.BILINEAR, source)
            yield slice(top, bottom), np.asarray(strip)

    def _regions(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's region, numbered from 1 with 0 for none, and the area of each."""
        regions = scipy.ndimage.label(chosen & (self.areas > 0), TOUCHING)[0]
        return regions, np.bincount(regions.ravel(), (self.areas * (regions > 0)).ravel())
