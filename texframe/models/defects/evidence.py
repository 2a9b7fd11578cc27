"""Three kinds of evidence of a defect, for each cell of an image."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy  # ndimage is loaded on first use

from texframe.core.errors import ImageError
from texframe.models.defects.bank import Bank, JudgedPatch
from texframe.models.defects.cells import Cells, Grid
from texframe.models.defects.maps import PEAK_CELLS, DefectMap, peak_of

KINDS = "unfamiliar", "broad", "like a flaw"
BACKGROUND_QUANTILE, BACKGROUND_SHARE = 0.25, 0.5
GAP_CELLS, GAP_BLUR = 3, 1.5
BROAD_BLUR = 2  # cells
EVEN_AT = 0.9  # the quantile of good images' peaks at which the kinds score alike


class Summary(NamedTuple):
    """What is kept of a held-out image: enough to score it under any weights."""

    highest: np.ndarray  # of shape (kinds, cells), for the cells that are among the highest of any kind
    medians: np.ndarray

    def score(self, weights: np.ndarray) -> float:
        return peak_of(_strongest(self.highest, weights))


class Evidence(NamedTuple):
    """The distance from the good cells; the same over a wide area; and the same with the likeness to drawn flaws.

    A cell's score is the strongest of them. In a sum, one kind's false alarms would hide what only another can see.
    """

    maps: np.ndarray  # of shape (kinds, rows, columns)
    areas: np.ndarray
    grid: Grid

    @classmethod
    def of_cells(cls, cells: Cells, bank: Bank) -> "Evidence":
        return cls.of_patches(cells.map_patches(bank.judge), cells.grid, cells.areas)

    @classmethod
    def of_patches(cls, patches: Iterable[JudgedPatch], grid: Grid, areas: np.ndarray) -> "Evidence":
        found, present = np.zeros((2, *grid.shape), np.float32), np.zeros(grid.shape, bool)
        for cells, own, distances, likeness in patches:
            found[:, *cells.area][:, own], present[cells.area] = (distances, distances + likeness), own
        if not np.isfinite(found).all():
            raise ImageError("its features are too large to be compared")
        # A new batch or lamp lifts a whole map. Only part of that is forgiven, so that a wholly wrong surface is found.
        found -= BACKGROUND_SHARE * np.quantile(found[:, present], BACKGROUND_QUANTILE, axis=1)[:, None, None]
        if not present.all():
            nearest = scipy.ndimage.distance_transform_edt(~present, return_distances=False, return_indices=True)
            found = found[:, *nearest]
        plain, flawed = found
        broad = scipy.ndimage.gaussian_filter(plain, BROAD_BLUR, mode="nearest")
        return cls(np.stack([_without_gaps(plain), broad, _without_gaps(flawed)]).clip(0), areas * present, grid)

    def weighed(self, weights: np.ndarray) -> DefectMap:
        return DefectMap(_strongest(self.maps, weights), self.areas, self.grid)

    def summary(self) -> Summary:
        judged = self.maps[:, self.areas > 0]
        return Summary(judged[:, np.unique(judged.argsort(axis=1)[:, -PEAK_CELLS:])], np.median(judged, axis=1))


def even_weights(held_out: list[Summary]) -> np.ndarray:
    """With them, each kind raises about as many false alarms, and a typical good cell scores 1."""
    weights = 1 / np.quantile([[peak_of(kind) for kind in each.highest] for each in held_out], EVEN_AT, axis=0)
    typical = np.median([each.medians for each in held_out], axis=0)
    return (weights / (weights * typical).max()).astype(np.float32)


def _strongest(maps: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.max([weight * kind for weight, kind in zip(weights, maps, strict=True)], axis=0)


def _without_gaps(scores: np.ndarray) -> np.ndarray:
    """The inside of a large defect often looks better than its rim. Such gaps are filled, and peaks stay sharp."""
    filled = scipy.ndimage.gaussian_filter(scipy.ndimage.grey_closing(scores, GAP_CELLS), GAP_BLUR, mode="nearest")
    return np.maximum(scores, filled)
