"""Median robust extended local binary patterns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from texframe import Between, InputError
from texframe_builtin.operators.base import Points
from texframe_builtin.operators.canvas import Canvas
from texframe_builtin.operators.clbp import CompletedOperator
from texframe_builtin.operators.compiled import DOUBLES, kernel
from texframe_builtin.operators.means import Means, power_sums, reaching_mean
from texframe_builtin.operators.medians import medians
from texframe_builtin.operators.rings import circle
from texframe_builtin.operators.whole_rings import WholeRings, against_each_other

CENTRE_WINDOW = 3
Radius = Annotated[float, Between(1, 32)]
Medians = dict[int, np.ndarray]  # flat, by the window's side


@dataclass
class MRELBP(CompletedOperator):
    """Median robust extended LBP (Liu et al.): patterns of local medians, which noise and blur hardly move.

    Parameters
    ----------
    points : int
        Samples on each circle.
    radii : float or sequence of float
        Rising radii, in pixels. Circle r samples medians r + 1 wide (rounded down to an odd width, at least 3), and is
        compared with the circle before it.
    """

    points: Points = 8
    radii: Sequence[Radius] | Radius = (2, 4, 6, 8)
    digit_names = ("NI", "RD", "CI")

    @property
    def windows(self) -> list[int]:
        return [max(CENTRE_WINDOW, int(radius) // 2 * 2 + 1) for radius in self.scales]

    @property
    def reach(self) -> int:
        return self.margin + max(self.windows) // 2

    def validate(self) -> None:
        super().validate()
        if list(self.scales) != sorted(self.scales):
            raise InputError("radii must rise, since each circle is compared with the one inside it")

    def sums_on(self, canvas: Canvas, counted: np.ndarray | None) -> list[list[Any]]:
        canvas.centre_medians = medians(canvas.centre, [CENTRE_WINDOW])
        return power_sums(canvas, canvas.centre_medians[CENTRE_WINDOW], counted)

    def codes_on(self, canvas: Canvas, means: Sequence[Means]) -> list[np.ndarray]:
        sizes, is_grey = {CENTRE_WINDOW, *self.windows}, canvas.centre is canvas.image
        # Under opponent colour, the centre's channel gives the inner side of every radial comparison.
        inside = canvas.centre_medians
        inside |= medians(canvas.centre, sizes - inside.keys())
        filtered = inside if is_grey else medians(canvas.image, sizes)
        bright = reaching_mean(canvas, inside[CENTRE_WINDOW], [own[0] for own in means])
        radii = tuple(ring.whole_radius for ring in self.rings)
        whole = against_each_other(radii, canvas.dtype.itemsize) if canvas.is_narrow and all(radii) else None
        dtype = whole.dtype if whole else DOUBLES
        inner = {size: canvas.flat(plane, dtype) for size, plane in inside.items()}
        outer = inner if is_grey else {size: canvas.flat(filtered[size], dtype) for size in self.windows}
        if whole:
            return self._whole_codes(canvas, whole, outer, inner, bright)
        return self._codes_in_doubles(canvas, outer, inner, bright)

    def _whole_codes(
        self, canvas: Canvas, whole: WholeRings, outer: Medians, inner: Medians, bright: np.ndarray
    ) -> list[np.ndarray]:
        rings = [
            (weights, outer[size], inner[size], canvas.new_map(np.uint8))
            for weights, size in zip(whole.weights, self.windows, strict=True)
        ]
        kernel.whole_radial_codes(canvas.frame, inner[CENTRE_WINDOW], bright, rings)
        return [canvas.shaped(codes) for *_, codes in rings]

    def _codes_in_doubles(self, canvas: Canvas, outer: Medians, inner: Medians, bright: np.ndarray) -> list[np.ndarray]:
        maps, before = [], (circle(self.points, 0).taps, inner[CENTRE_WINDOW])
        for ring, size in zip(self.rings, self.windows, strict=True):
            bits = canvas.new_bits(ring), canvas.new_bits(ring)
            kernel.radial_bits(canvas.frame, ring.taps, outer[size], *before, canvas.precision, canvas.negative, *bits)
            maps.append(self.joint(canvas, *bits, bright))
            before = ring.taps, inner[size]
        return maps
