"""Local variance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from texframe import Between
from texframe_builtin.operators.base import Points, Radii, RingOperator
from texframe_builtin.operators.canvas import Canvas
from texframe_builtin.operators.compiled import DOUBLES, kernel
from texframe_builtin.operators.means import Means, variance_from
from texframe_builtin.operators.rings import Ring

# The bins' edges, as powers of two times the image's variance. They are not round, so no simple image sits on one.
LOWEST_EDGE, HIGHEST_EDGE = -8.87, 1.63


@dataclass
class VAR(RingOperator):
    """Local variance (Ojala et al. 2002), the contrast that binary patterns ignore, one histogram a radius.

    The bins are fixed multiples of the image's own variance, so they are learned from no data and suit any depth.

    Parameters
    ----------
    levels : int
        Bins a radius, spaced logarithmically.
    """

    points: Points = 8
    radii: Radii = (1, 3)
    levels: Annotated[int, Between(3, 256)] = 16
    needs_means = True
    takes_centre = False

    @property
    def bins(self) -> Sequence[int]:
        return [self.levels] * len(self.scales)

    def variances(self, image: np.ndarray) -> list[np.ndarray]:
        """For each radius, the variance of every pixel's samples, in squared grey levels."""
        canvas = self.canvas(image)
        return [_variances(canvas, ring) for ring in self.rings]

    def codes_on(self, canvas: Canvas, means: Sequence[Means]) -> list[np.ndarray]:
        edges = np.outer(
            list(map(variance_from, means)), np.logspace(LOWEST_EDGE, HIGHEST_EDGE, self.levels - 1, base=2)
        )
        return [_variances(canvas, ring, edges) for ring in self.rings]

    def bin_names(self, histogram: int) -> list[str]:
        return [f"r{self.scales[histogram]:g}_level{level}" for level in range(self.levels)]


def _variances(canvas: Canvas, ring: Ring, edges: np.ndarray | None = None) -> np.ndarray:
    """With a row of edges for each image, their levels."""
    out, pixels = canvas.new_map(np.float64 if edges is None else np.uint8), canvas.planes(DOUBLES)[0]
    kernel.ring_variance(canvas.frame, ring.taps, pixels, canvas.precision, canvas.negative, edges, out)
    return canvas.shaped(out)
