"""Completed local binary patterns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from texframe import Circle, Sample
from texframe_builtin.operators.base import Points, Radii, RingOperator, joint_names
from texframe_builtin.operators.canvas import Canvas
from texframe_builtin.operators.compiled import DOUBLES, kernel
from texframe_builtin.operators.mappings import Mapping, mapping_of
from texframe_builtin.operators.means import Means, power_sums, reaching_mean
from texframe_builtin.operators.precision import lenient
from texframe_builtin.operators.rings import Ring
from texframe_builtin.operators.spikes import despiked
from texframe_builtin.operators.whole_rings import total_distance

ONE_BIT = mapping_of("raw", 1)


class CompletedOperator(RingOperator):
    """For each radius, a joint histogram of two riu2 patterns and of whether the centre reaches the image's mean."""

    needs_means = True
    whole_tile_pixels = 1_500_000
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
    despike : bool
        First remove hot and dead pixels, which would shift the means that every other pixel is compared with.
    """

    points: Points = 8
    radii: Radii = (1, 3)
    despike: bool = False
    digit_names = ("S", "M", "C")

    def dense_map(self, samples: Sequence[Sample]) -> Any:
        return super().dense_map(list(map(despiked, samples)) if self.despike else samples)

    def sums_on(self, canvas: Canvas, counted: np.ndarray | None) -> list[Means]:
        weights = canvas.weights(counted)
        distances = np.transpose(
            [_total_distances(canvas, ring, weights) / self.points for ring in self.rings]
        ).tolist()
        return [[*own, *rest] for own, rest in zip(power_sums(canvas, canvas.centre, counted), distances, strict=True)]

    def codes_on(self, canvas: Canvas, means: Sequence[Means]) -> list[np.ndarray]:
        brightness, *distances = zip(*means, strict=True)
        bright = reaching_mean(canvas, canvas.centre, brightness)
        return [self._ring_codes(canvas, *each, bright) for each in zip(self.rings, distances, strict=True)]

    def _ring_codes(self, canvas: Canvas, ring: Ring, thresholds: Sequence[float], bright: np.ndarray) -> np.ndarray:
        if whole := canvas.whole(ring, by_size=True):
            signs = canvas.kept_signs.pop(ring) if ring in canvas.kept_signs else canvas.signs(ring)
            planes, codes = canvas.planes(whole.dtype), canvas.new_map(np.uint8)
            kernel.whole_size_codes(canvas.frame, whole.weights[0], *planes, lenient(thresholds), signs, bright, codes)
            return canvas.shaped(codes)
        signs = canvas.new_bits(ring)
        return self.joint(canvas, signs, np.bitwise_or(*canvas.beyond(ring, thresholds, signs)), bright)


def _total_distances(canvas: Canvas, ring: Ring, weights: np.ndarray) -> np.ndarray:
    """For each image, the sum of |sample − centre|."""
    if whole := canvas.whole(ring):
        planes, signs = canvas.planes(whole.dtype), canvas.signs(ring)
        canvas.kept_signs[ring], differences = signs, np.zeros((canvas.count, 4), np.int64)
        kernel.whole_differences(canvas.frame, whole.weights[0], *planes, signs, weights, differences)
        return total_distance(ring.whole_radius, differences)
    partial = np.zeros((canvas.count, kernel.CHUNK))
    kernel.total_distances(canvas.frame, ring.taps, *canvas.planes(DOUBLES), weights, partial)
    return partial.sum(axis=1)
