"""Local binary patterns: a histogram for each radius, or one joint histogram."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from texframe import Circle, InputError
from texframe.limits import check_features
from texframe_builtin.operators.base import Points, Radii, RingOperator, joint_names
from texframe_builtin.operators.canvas import Canvas
from texframe_builtin.operators.mappings import Mapping, MappingName, mapping_of
from texframe_builtin.operators.means import Means
from texframe_builtin.operators.rings import Ring, square


@dataclass
class LBP(RingOperator):
    """Local binary patterns (Ojala et al.), one histogram a radius.

    Parameters
    ----------
    mapping : str
        Which patterns share a bin: raw, none; ri, rotations; u2, all non-uniform ones; riu2, both.
    neighbourhood : str
        With square, the eight samples are the corners and mid-sides of a square, as in the original 3×3 operator.
    """

    points: Points = 8
    radii: Radii = 1
    mapping: MappingName = "riu2"
    neighbourhood: Literal["circular", "square"] = "circular"
    takes_lists = True

    @property
    def whole_tile_pixels(self) -> int:
        return 4_400_000 // len(self.scales)

    @property
    def labels(self) -> Mapping:
        return mapping_of(self.mapping, self.points)

    @property
    def bins(self) -> Sequence[int]:
        return [self.labels.bins] * len(self.scales)

    @property
    def rings(self) -> list[Ring]:
        return [square(int(radius)) for radius in self.scales] if self.neighbourhood == "square" else super().rings

    def validate(self) -> None:
        super().validate()
        mapping_of(self.mapping, self.points)
        if self.neighbourhood == "square" and (self.points != 8 or any(radius % 1 for radius in self.scales)):
            raise InputError("neighbourhood=square needs points=8 and whole radii")

    def codes_on(self, canvas: Canvas, means: Sequence[Means]) -> list[np.ndarray]:
        return [canvas.sign_codes([ring], self.labels) for ring in self.rings]

    def bin_names(self, histogram: int) -> list[str]:
        return joint_names((f"r{self.scales[histogram]:g}=", self.labels.names()))

    def pattern(self, histogram: int, code: int) -> list[Circle]:
        return [Circle(self.scales[histogram], self.labels.shades(code))]


@dataclass
class MRLBP(LBP):
    """Multi-resolution LBP as Gadermayr and Uhl use it: raw patterns at radii 1 and 2."""

    radii: Radii = (1, 2)
    mapping: MappingName = "raw"


@dataclass
class MDLBP(LBP):
    """Multi-dimensional LBP (Schaefer and Doshi): one joint histogram of the patterns at all radii."""

    radii: Radii = (1, 3, 5)

    @property
    def bins(self) -> Sequence[int]:
        return [self.labels.bins ** len(self.scales)]

    def validate(self) -> None:
        super().validate()
        check_features("the joint histogram", self.bins[0])

    def codes_on(self, canvas: Canvas, means: Sequence[Means]) -> list[np.ndarray]:
        return [canvas.sign_codes(self.rings, self.labels)]

    def bin_names(self, histogram: int) -> list[str]:
        return joint_names(*((f"r{radius:g}=", self.labels.names()) for radius in self.scales))

    def pattern(self, histogram: int, code: int) -> list[Circle]:
        digits = np.unravel_index(code, super().bins)
        return [Circle(radius, self.labels.shades(int(at))) for radius, at in zip(self.scales, digits, strict=True)]
