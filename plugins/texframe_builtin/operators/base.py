"""What the built-in operators share: rings at several radii, and statistics of the image."""

import itertools
import math
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Annotated, Any

import numpy as np

from texframe import Between, InputError, PatternOperator
from texframe_builtin.operators.canvas import Canvas
from texframe_builtin.operators.rings import Ring, circle, margin_of

Points = Annotated[int, Between(2, 32)]
Radius = Annotated[float, Between(0, 1000, above=True)]
Radii = Sequence[Radius] | Radius
Means = Sequence[Any]  # floats, or exact fractions


class RingOperator(PatternOperator):
    """An operator that samples ``points`` on a circle at each of ``radii``."""

    points: int
    radii: Radii
    tileable = True

    @property
    def scales(self) -> Sequence[float]:
        return (self.radii,) if isinstance(self.radii, Real) else self.radii  # type: ignore[return-value]

    @property
    def margin(self) -> int:
        return margin_of(max(self.scales))

    @property
    def rings(self) -> list[Ring]:
        return [circle(self.points, radius) for radius in self.scales]

    def validate(self) -> None:
        super().validate()
        if len(set(self.scales)) < len(self.scales):
            raise InputError("radii must differ from each other")

    def canvas(self, image: np.ndarray, centre: np.ndarray | None = None) -> Canvas:
        # The kernels trust the margin to cover the rings, so parameters set by hand are checked here too.
        if min(self.scales) <= 0:
            self.validate()
        return Canvas(image, self.margin, centre)

    def own_means(self, image: np.ndarray, **channels: np.ndarray | None) -> Means:
        """The first pass, for a call of ``codes`` that was given no means."""
        pixels = math.prod(self.canvas(image).shape)
        return [total / pixels for total in self.sums(image, None, **channels)]


def variance_from(means: Means) -> float:
    """From the mean and the mean square."""
    return max(float(means[1] - means[0] ** 2), 0.0)


def joint_names(*digits: tuple[str, Iterable[str]]) -> list[str]:
    """Names for the bins of a joint histogram, from each digit's prefix and bin names."""
    named = ([f"{prefix}{name}" for name in names] for prefix, names in digits)
    return ["_".join(names) for names in itertools.product(*named)]
