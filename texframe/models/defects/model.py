"""What was learned from good images, and its verdicts on others."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from texframe.core.errors import BadImages, ImageError, InputError
from texframe.data.sources import Images, MasksOrFalse, as_masks, as_sources, masks_to_use, name_of
from texframe.features.layout import Layout
from texframe.models.defects.bank import Bank
from texframe.models.defects.cells import Cells, View
from texframe.models.defects.maps import Box, DefectMap
from texframe.models.novelty import exceeded_by
from texframe.runtime.progress import stage
from texframe.runtime.threads import parallel_map, settings_for_fitting, using_threads

FALSE_ALARMS = 0.05
LARGER = 2  # times the pixels of the largest training image


class Inspection(NamedTuple):
    """The verdict on one image. One that cannot be used has only its ``path`` and its ``error``.

    Attributes
    ----------
    path : str
    score : float
        Higher is worse. A typical cell of a good image has 1.
    defective : bool
        Whether the score is over the model's threshold.
    boxes : list of Box
        Each has ``x``, ``y``, ``width``, ``height``, ``area`` and ``score``. A good image has none.
    map : DefectMap
        Its ``pixels()`` gives a score for every pixel.
    error : str or None
    """

    path: str
    score: float | None = None
    defective: bool | None = None
    boxes: list[Box] | None = None
    map: DefectMap | None = None
    error: str | None = None


@dataclass(frozen=True, eq=False)
class DefectModel:
    """A fitted `DefectDetector`, as `load_model` returns it. It needs no scikit-learn.

    ``dataclasses.replace`` gives one with other ``false_alarms`` or another ``min_area``.

    Attributes
    ----------
    false_alarms : float
        The share of good images that `threshold` calls defective.
    min_area : int
        Defects of fewer pixels are ignored.
    held_out : ndarray
        The sorted scores of good images, each judged by a bank that had seen neither it nor its group.
    needs_masks : bool
        It was fitted with masks, so it needs ``masks``, or ``masks=False`` to go without.
    """

    layout: Layout
    view: View
    bank: Bank
    unit: float  # the median cell of the held-out images
    held_out: np.ndarray
    n_images: int  # that it learned from
    independent: int  # the groups among the held-out images
    most_pixels: int  # of a training image
    needs_masks: bool
    false_alarms: float = FALSE_ALARMS
    min_area: int = 0

    def __post_init__(self) -> None:
        check_settings(self.false_alarms, self.min_area)

    @property
    def threshold(self) -> float:
        return exceeded_by(self.held_out, self.false_alarms)

    def rate_notes(self) -> list[str]:
        """A new good image outscores all of n others once in n + 1 times, so no lower rate can be assured."""
        if self.independent >= (needed := images_for_rate(self.false_alarms)):
            return []
        return [
            f"too few good images for `false_alarms={self.false_alarms:g}`, which needs {needed:,} independent ones; "
            f"with {self.independent:,} held out, expect up to {1 / (self.independent + 1):.1%}"
        ]

    def inspections(self, images: Images, masks: MasksOrFalse = None) -> Iterator[Inspection]:
        """Each image's verdict, as a stream. An image that cannot be used gets its ``error``, and the others go on."""
        sources, threshold = as_sources(images), self.threshold
        listed = as_masks(masks_to_use(masks, self.needs_masks), len(sources))

        def inspect(at: int) -> Inspection:
            path = name_of(sources[at], at)
            try:
                cells = Cells(sources[at], listed[at], self.layout, self.view)
                found = DefectMap.of_cells(cells, self.bank).in_units_of(self.unit)
            except ImageError as error:
                return Inspection(path, error=str(error))
            score = found.score(self.min_area)
            boxes = found.boxes(threshold, self.min_area) if score > threshold else []
            return Inspection(path, score, score > threshold, boxes, found)

        return self._watched(parallel_map(inspect, range(len(sources))), len(sources))

    def inspect(self, images: Images, masks: MasksOrFalse = None, *, n_jobs: int | None = None) -> list[Inspection]:
        """Each image's score, verdict, boxes and map. It raises an error if an image cannot be used."""
        return list(self._checked(images, masks, n_jobs))

    def score_samples(self, images: Images, masks: MasksOrFalse = None, *, n_jobs: int | None = None) -> np.ndarray:
        """The scores with their sign turned, since in scikit-learn lower is more abnormal."""
        return -np.array([each.score for each in self._checked(images, masks, n_jobs)], np.float64)

    def decision_function(self, images: Images, masks: MasksOrFalse = None, *, n_jobs: int | None = None) -> np.ndarray:
        """The threshold less the score: negative for a defective image."""
        return self.score_samples(images, masks, n_jobs=n_jobs) + self.threshold

    def predict(self, images: Images, masks: MasksOrFalse = None, *, n_jobs: int | None = None) -> np.ndarray:
        """1 for a good image, and −1 for a defective one."""
        return np.where(self.decision_function(images, masks, n_jobs=n_jobs) < 0, -1, 1)

    def _checked(self, images: Images, masks: MasksOrFalse, n_jobs: int | None) -> Iterator[Inspection]:
        sources, errors = as_sources(images), []
        with using_threads(n_jobs), settings_for_fitting():
            for inspection in self.inspections(sources, masks):
                if inspection.error:
                    errors.append(f"{inspection.path}: {inspection.error}")
                yield inspection
        if errors:
            raise BadImages(errors, len(sources))

    def _watched(self, inspections: Iterator[Inspection], count: int) -> Iterator[Inspection]:
        """Report progress, and say once if the threshold was set for much smaller images."""
        has_warned = False
        with stage("Inspecting images", count) as advance:
            for each in inspections:
                if not has_warned and each.map and each.map.areas.sum() > LARGER * self.most_pixels:
                    has_warned = True
                    warnings.warn(
                        f"{each.path} is much larger than the good images, so it has more room for false alarms than "
                        "the threshold allows for; learn from images of its size",
                        stacklevel=2,
                    )
                advance(1)
                yield each


def images_for_rate(rate: float) -> int:
    return math.ceil(1 / rate - 1 - 1e-9)


def check_settings(false_alarms: float, min_area: int) -> None:
    if not isinstance(false_alarms, Real) or not 1e-9 <= false_alarms < 1:
        raise InputError(f"`false_alarms` is a share between 0 and 1, such as 0.05, not {false_alarms!r}")
    if not isinstance(min_area, Real) or not 0 <= min_area < math.inf:
        raise InputError(f"`min_area` is a number of pixels, 0 or more, not {min_area!r}")
