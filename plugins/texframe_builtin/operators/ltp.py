"""Local ternary patterns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from texframe import Between, Circle, ImageError, InputError, Like
from texframe.limits import check_features
from texframe_builtin.operators.base import Points, Radii, RingOperator, joint_names
from texframe_builtin.operators.canvas import Canvas
from texframe_builtin.operators.compiled import kernel
from texframe_builtin.operators.flat_maps import unsigned_type
from texframe_builtin.operators.mappings import Mapping, MappingName, mapping_of
from texframe_builtin.operators.means import Means, variance_from

EIGHT_BIT_THRESHOLD = 5
Deviations = Annotated[str, Like(r"(\d{1,9}\.?\d*|\.\d+)sd", "a multiple of the image's deviation such as 0.125sd")]


@dataclass
class LTP(RingOperator):
    """Local ternary patterns (Tan and Triggs): each sample is above, near or below the centre.

    Parameters
    ----------
    threshold : float, str or None
        The difference from which a sample is no longer near, in the image's grey levels or its standard deviations.
        The default is 5 for 8-bit images; other depths have no known range, and need a value.
    coding : str
        ternary gives one histogram of 3^points bins a radius; split gives an upper and a lower binary pattern.
    mapping : str
        Which binary patterns share a bin, with coding=split.
    """

    points: Points = 4
    radii: Radii = 2
    threshold: Annotated[float, Between(0)] | Deviations | None = None
    coding: Literal["ternary", "split"] = "ternary"
    mapping: MappingName = "raw"

    @property
    def labels(self) -> Mapping:
        return mapping_of(self.mapping, self.points)

    @property
    def bins(self) -> Sequence[int]:
        return ([3 ** int(self.points)] if self.coding == "ternary" else [self.labels.bins] * 2) * len(self.scales)

    @property
    def needs_means(self) -> bool:
        return isinstance(self.threshold, str)

    def validate(self) -> None:
        super().validate()
        if self.coding == "ternary" and self.mapping != "raw":
            raise InputError(f"mapping={self.mapping} applies to binary patterns; add coding=split")
        check_features(f"a pattern of {self.points} points", self.bins[0])

    def codes_on(self, canvas: Canvas, means: Sequence[Means]) -> list[np.ndarray]:
        thresholds = [self._grey_levels(canvas.image, own) for own in means]
        maps = []
        for ring in self.rings:
            upper, lower = canvas.beyond(ring, thresholds)
            if self.coding == "split":
                maps += [canvas.fold([(bits, self.labels)]) for bits in (upper, lower)]
            else:
                codes = canvas.new_map(unsigned_type(3**self.points))
                kernel.ternary_codes(canvas.frame, codes, upper, lower, self.points)
                maps.append(canvas.shaped(codes))
        return maps

    def bin_names(self, histogram: int) -> list[str]:
        if self.coding == "split":
            side = ("upper", "lower")[histogram % 2]
            return joint_names((f"r{self.scales[histogram // 2]:g}_{side}=", self.labels.names()))
        digits = (np.base_repr(code, 3).zfill(self.points) for code in range(3**self.points))
        return joint_names((f"r{self.scales[histogram]:g}=", digits))

    def pattern(self, histogram: int, code: int) -> list[Circle]:
        if self.coding == "ternary":
            return [Circle(self.scales[histogram], [code // 3**p % 3 / 2 for p in range(self.points)])]
        bits, step = self.labels.shades(code), -0.5 if histogram % 2 else 0.5
        return [Circle(self.scales[histogram // 2], bits and [0.5 + step * bit for bit in bits])]

    def _grey_levels(self, image: np.ndarray, means: Means) -> float:
        if isinstance(self.threshold, str):
            return float(self.threshold.removesuffix("sd")) * math.sqrt(variance_from(means))
        if self.threshold is not None:
            return self.threshold
        if image.itemsize > 1:
            raise ImageError(
                f"ltp's default threshold of {EIGHT_BIT_THRESHOLD} holds for 8-bit images only, and this one is "
                f"deeper; set ltp:threshold= in its grey levels, or ltp:threshold=0.125sd"
            )
        return EIGHT_BIT_THRESHOLD
