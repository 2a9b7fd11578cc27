"""Completed local binary patterns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from texframe import Circle
from texframe_builtin.operators.base import Means, Points, Radii, RingOperator, joint_names
from texframe_builtin.operators.canvas import Canvas
from texframe_builtin.operators.mappings import Mapping, mapping_of

ONE_BIT = mapping_of("raw", 1)


class CompletedOperator(RingOperator):
    """For each radius, a joint histogram of two riu2 patterns and of whether the centre reaches the image's mean."""

    needs_means = True
    digit_names: ClassVar[tuple[str, str, str]]

    @property
    def labels(self) -> Mapping:
        return mapping_of("riu2", self.points)

    @property
    def bins(self) -> Sequence[int]:
        return [2 * self.labels.bins**2] * len(self.scales)

    def joint(self, canvas: Canvas, first: np.ndarray, second: np.ndarray, bright: np.ndarray) -> np.ndarray:
        return canvas.fold([(first, self.labels), (second, self.labels), (bright, ONE_BIT)])

    def bin_names(self, histogram: int) -> list[str]:
        first, second, third = self.digit_names
        names = self.labels.names()
        return joint_names((f"r{self.scales[histogram]:g}_{first}=", names), (f"{second}=", names), (f"{third}=", "01"))

    def pattern(self, histogram: int, code: int) -> list[Circle]:
        first = self.labels.shades(code // (2 * self.labels.bins))
        return [Circle(0, [code % 2]), Circle(self.scales[histogram], first)]


@dataclass
class CLBP(CompletedOperator):
    """Completed LBP (Guo et al.): the signs and the sizes of the differences, and the centre's brightness.

    Parameters
    ----------
    points : int
        Samples on each circle.
    radii : float or sequence of float
        The circles' radii, in pixels.
    """

    points: Points = 8
    radii: Radii = (1, 3)
    digit_names = ("S", "M", "C")

    def sums(self, image: np.ndarray, counted: np.ndarray | None, centre: np.ndarray | None = None) -> Means:
        canvas = self.canvas(image, centre)
        distances = [canvas.total_distance(ring, counted) / self.points for ring in self.rings]
        return [*canvas.power_sums(canvas.centre, counted), *distances]

    def codes(
        self, image: np.ndarray, means: Means | None = None, centre: np.ndarray | None = None
    ) -> list[np.ndarray]:
        canvas = self.canvas(image, centre)
        brightness, *distances = self.own_means(image, centre=centre) if means is None else means
        bright = canvas.reaching_mean(canvas.centre, brightness)
        return [
            self.joint(canvas, *canvas.signs_and_sizes(ring, distance), bright)
            for ring, distance in zip(self.rings, distances, strict=True)
        ]
