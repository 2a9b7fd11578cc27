"""Local binary patterns on three orthogonal planes.

The 2-D kernels do the work, and see all the planes of one direction as a single image: for XZ, each slice is laid out
as one long row. A circle that crosses from one plane into the next is centred in a margin, and its code is dropped.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from texframe import Circle, ImageError, InputError, VolumeOperator
from texframe_builtin.operators.base import Points, Radii
from texframe_builtin.operators.canvas import Canvas
from texframe_builtin.operators.lbp import LBP
from texframe_builtin.operators.mappings import MappingName
from texframe_builtin.operators.rings import Ring, circle, ellipse, margin_of, rectangle, square

PLANES = ("xy", "xz", "yz")
# Formats round a spacing differently, so its ratios are rounded. The nudge keeps a half, as in 0.3125, on one side.
DIGITS, NUDGE = 3, 2e-5
Spacing = tuple[float, float, float] | None


class _Axis(NamedTuple):
    """The circles' radii along one axis, in voxels."""

    radii: Sequence[float]

    @property
    def margin(self) -> int:
        return margin_of(max(self.radii))


@dataclass
class LBPTOP(VolumeOperator):
    """LBP on three orthogonal planes (Zhao and Pietikäinen): histograms of XY, XZ and YZ, one for each radius.

    Parameters
    ----------
    points : int
        Samples on each circle.
    radii : float or sequence of float
        The circles' radii, in pixels of a slice.
    mapping : str
        As for lbp. Only raw and u2 tell a motion from its reverse.
    neighbourhood : str
        As for lbp.
    z_radii : float or sequence of float, optional
        The radii along z or time, in slices: one for all circles, or one for each. They overrule the spacing.
    spacing : str
        With relative, circles are round in space; mm also gives the radii in millimetres; ignore takes voxels as cubes.
    """

    points: Points = 8
    radii: Radii = 1
    mapping: MappingName = "riu2"
    neighbourhood: Literal["circular", "square"] = "circular"
    z_radii: Radii | None = None
    spacing: Literal["relative", "mm", "ignore"] = "relative"

    @property
    def lbp(self) -> LBP:
        """The 2-D operator with the same parameters."""
        return LBP(self.points, self.radii, self.mapping, self.neighbourhood)

    @property
    def histogram_bins(self) -> Sequence[int]:
        return [*self.lbp.bins] * len(PLANES)

    @property
    def feature_names(self) -> list[str]:
        return [f"{plane}_{name}" for plane in PLANES for name in self.lbp.feature_names]

    def feature_pattern(self, feature: int) -> Sequence[Circle]:
        return self.lbp.feature_pattern(feature % sum(self.lbp.bins))

    def validate(self) -> None:
        super().validate()
        self.lbp.validate()
        if self.z_radii is not None and np.size(self.z_radii) not in (1, len(self.lbp.scales)):
            raise InputError("z_radii must be one number, or one for each of the radii")

    def interpolation(self, spacing: tuple[float, float, float]) -> float:
        """Thick slices become as thin as a pixel is wide. A circle flattened between two would see other patterns."""
        is_honoured = self.spacing != "ignore" and self.z_radii is None
        return _scaled(1, spacing[0] / min(spacing[1:])) if is_honoured else 1

    def reaches(self, spacing: Spacing) -> list[tuple[int, int, int]]:
        z, y, x = (axis.margin for axis in self._axes(spacing))
        return [(0, y, x), (z, 0, x), (z, y, 0)]

    def codes(self, voxels: np.ndarray, spacing: Spacing) -> list[np.ndarray]:
        (z, y, x), (depth, height, width) = self._axes(spacing), voxels.shape
        inner = depth - 2 * z.margin, height - 2 * y.margin, width - 2 * x.margin
        maps = []
        for codes in self._codes(voxels[z.margin : -z.margin].reshape(-1, width), y, x):
            maps.append(as_strided(codes, inner, (height * codes.strides[0], *codes.strides)))
        for codes in self._codes(voxels.reshape(depth, -1), z, x):
            maps.append(_as_slices(codes[:, y.margin * width :], inner, width))
        for codes in self._codes(voxels.swapaxes(1, 2).reshape(depth, -1), z, y):
            transposed = _as_slices(codes[:, x.margin * height :], (inner[0], inner[2], inner[1]), height)
            maps.append(transposed.swapaxes(1, 2))
        return maps

    def _axes(self, spacing: Spacing) -> list[_Axis]:
        if spacing is None and self.spacing == "mm":
            raise ImageError("its spacing is not known, so radii cannot be given in millimetres")
        scales = self.lbp.scales
        steps = (1, 1, 1) if spacing is None or self.spacing == "ignore" else spacing
        unit = 1 if self.spacing == "mm" else min(steps[1:])
        axes = [_Axis([_scaled(radius, unit / step) for radius in scales]) for step in steps]
        if self.z_radii is not None:
            axes[0] = _Axis(np.broadcast_to(self.z_radii, len(scales)).tolist())
        return axes

    def _codes(self, image: np.ndarray, down: _Axis, across: _Axis) -> list[np.ndarray]:
        """For each radius, the codes of all pixels but those in the two axes' margins."""
        margin, labels = max(down.margin, across.margin), self.lbp.labels
        if down.margin != across.margin:  # a canvas has one margin for both
            image = np.pad(image, [(margin - down.margin,) * 2, (margin - across.margin,) * 2], "edge")
        canvas = Canvas(image, margin)
        return [canvas.fold([(canvas.signs(ring), labels)]) for ring in map(self._ring, across.radii, down.radii)]

    def _ring(self, across: float, down: float) -> Ring:
        if self.neighbourhood == "square":
            return square(int(across)) if across == down == int(across) else rectangle(across, down)
        return circle(self.points, across) if across == down else ellipse(self.points, across, down)


def _scaled(length: float, factor: float) -> float:
    """Their product, rounded so that it is the same from any format, and never zero."""
    if abs(factor - 1) < 10**-DIGITS:
        return length
    return max(round(float(length * factor) * (1 + NUDGE), DIGITS), 10**-DIGITS)


def _as_slices(codes: np.ndarray, shape: tuple[int, int, int], row_length: int) -> np.ndarray:
    """Codes with a slice in each row, as a view of the slices without their margins."""
    return as_strided(codes, shape, (codes.strides[0], row_length * codes.itemsize, codes.itemsize))
