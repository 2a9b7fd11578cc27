"""An image in the forms that the kernels read, and the kernels' results as code maps."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from texframe import ImageError
from texframe_builtin.operators.mappings import Mapping
from texframe_builtin.operators.rings import Ring, kernel

# The relative difference that is still a tie: a few roundings of single-precision pixels, or else of our own sums.
SINGLE_PRECISION = 3 * 2.0**-23
DOUBLE_PRECISION = 32 * 2.0**-52
# A mean gathers the rounding errors of a long sum.
MEAN_PRECISION = 1e-12


def unsigned_type(values: int) -> np.dtype:
    return np.min_scalar_type(values - 1)


def as_grey_array(image: np.ndarray) -> np.ndarray:
    image = np.asarray(image)
    if image.ndim != 2 or image.dtype.kind not in "buif":
        raise ImageError(f"an operator codes a 2-D array of numbers, not {image.dtype} of shape {image.shape}")
    return image.view(np.uint8) if image.dtype == bool else image


def _unrounded(image: np.ndarray) -> np.ndarray:
    """Single-precision pixels that stand for 8- or 16-bit levels, as those levels in double precision.

    Their rounding errors are then gone, and with them the few near-ties that would fall differently.
    """
    for scale in (1, 65535):
        for part in (image[len(image) // 2], image):  # one row rules most images out
            levels = part * np.float64(scale)
            whole = np.rint(levels)
            if not (np.abs(whole).max() <= 65535 and (np.abs(levels - whole) <= SINGLE_PRECISION * np.abs(whole)).all()):
                break
        else:
            return whole / scale
    return image


def _above(values: np.ndarray, least: Any) -> np.ndarray:
    """For integers, the difference wraps round to the right unsigned value."""
    if values.dtype.kind == "f":
        return values - np.float64(least)
    return (values - least).view(f"u{values.itemsize}")


class Canvas:
    """A grey image within a margin. Methods return flat arrays that run over the frame, for `fold` or `shaped`."""

    def __init__(self, image: np.ndarray, margin: int, centre: np.ndarray | None = None) -> None:
        self.image = as_grey_array(image)
        self.centre = self.image if centre is None else as_grey_array(centre)
        height, width = self.image.shape
        if min(height, width) <= 2 * margin:
            side = 2 * margin + 1
            raise ImageError(f"{width}×{height} pixels is smaller than the operator, which needs {side}×{side}")
        if (self.centre.shape, self.centre.dtype) != (self.image.shape, self.image.dtype):
            raise ImageError("the centre channel must have the image's shape and type")
        if self.image.dtype.char == "f":
            restored = [_unrounded(plane) for plane in (self.image, self.centre)[: 1 if centre is None else 2]]
            if restored[0].dtype == restored[-1].dtype:
                self.image, self.centre = restored[0], restored[-1]
        self.margin = margin
        self.shape = (height - 2 * margin, width - 2 * margin)
        self.length = (self.shape[0] - 1) * width + self.shape[1]
        self.frame = {"width": width, "start": margin * width + margin, "length": self.length}
        kind, size = self.image.dtype.kind, self.image.itemsize
        self.precision = SINGLE_PRECISION if kind == "f" and size <= 4 else DOUBLE_PRECISION
        # Measured from their least value, wide integers lose nothing to a large offset.
        self.origin = min(self.image.min(), self.centre.min()) if kind in "iu" and size >= 4 else 0

    @cached_property
    def doubles(self) -> tuple[np.ndarray, np.ndarray]:
        return self._planes(np.float64)

    @cached_property
    def shorts(self) -> tuple[np.ndarray, np.ndarray]:
        return self._planes(np.int16)

    @cached_property
    def negative(self) -> bool:
        return self.image.dtype.kind != "u" and not self.image.min() >= self.origin

    def flat(self, plane: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        if plane.dtype != np.uint8:
            return np.ascontiguousarray(_above(plane, self.origin) if self.origin else plane, dtype).reshape(-1)
        wide = np.empty(plane.size, dtype)
        kernel.widen(wide, plane if plane.strides[1] == 1 else np.ascontiguousarray(plane))
        return wide

    def new_bits(self, ring: Ring) -> np.ndarray:
        return np.empty(self.length, unsigned_type(2**ring.points))

    def signs(self, ring: Ring) -> np.ndarray:
        """Bit p is set where sample p ≥ centre."""
        bits = self.new_bits(ring)
        if ring.diagonal and self.image.itemsize == 1:
            kernel.eight_bit_signs(self.frame, ring.diagonal, *self.shorts, bits)
        else:
            kernel.centre_bits(*self._sampling(ring), bits, None, None, 0, False)
        return bits

    def beyond(self, ring: Ring, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """The samples at least ``threshold`` above the centre, and those at least as far below."""
        upper, lower = self.new_bits(ring), self.new_bits(ring)
        kernel.centre_bits(*self._sampling(ring), None, upper, lower, threshold * (1 - MEAN_PRECISION), True)
        return upper, lower

    def signs_and_sizes(self, ring: Ring, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """`signs`, and the samples at least ``threshold`` from the centre."""
        signs, upper, lower = (self.new_bits(ring) for _ in range(3))
        kernel.centre_bits(*self._sampling(ring), signs, upper, lower, threshold * (1 - MEAN_PRECISION), False)
        return signs, upper | lower

    def total_distance(self, ring: Ring, counted: np.ndarray | None) -> float:
        weights = np.zeros(self.length, np.uint8)
        self.shaped(weights)[:] = 1 if counted is None else counted
        return kernel.total_distance(self.frame, ring.taps, *self.doubles, weights)

    def power_sums(self, plane: np.ndarray, counted: np.ndarray | None, *, squares: bool = False) -> list[Fraction]:
        """The sum of a plane's counted pixels, and perhaps of their squares.

        They are taken about the least pixel and returned as fractions, so that a large offset cancels nothing.
        """
        inner = plane[self.margin : -self.margin, self.margin : -self.margin]
        values = inner if counted is None else inner[counted]
        if plane.dtype == np.uint8 and not squares:
            return [Fraction(int(values.sum(axis=-1, dtype=np.uint32 if values.shape[-1] < 2**24 else np.uint64).sum()))]
        least = values.min() if values.size else plane.dtype.type(0)
        rest, base = _above(values, least).astype(np.float64).reshape(-1), Fraction(*least.item().as_integer_ratio())
        total = Fraction(rest.sum())
        sums = [total + rest.size * base]
        if squares:
            sums.append(Fraction(np.square(rest, out=rest).sum()) + 2 * base * total + rest.size * base**2)
        return sums

    def reaching_mean(self, plane: np.ndarray, mean: Fraction) -> np.ndarray:
        """1 where a pixel is at least the mean."""
        pixels = plane.reshape(-1)[self.frame["start"] :][: self.length]
        if plane.dtype.kind != "f":
            return (pixels >= math.ceil(mean)).view(np.uint8)
        return (pixels >= np.float64(mean - abs(mean) * max(self.precision, MEAN_PRECISION))).view(np.uint8)

    def fold(self, digits: Sequence[tuple[np.ndarray, Mapping]]) -> np.ndarray:
        """The map of joint codes of several patterns, the first most significant."""
        codes = np.empty(self.length, unsigned_type(math.prod(mapping.bins for _, mapping in digits)))
        for place, (bits, mapping) in enumerate(digits):
            kernel.append_labels(codes, place == 0, mapping.bins, bits, mapping.points, mapping.kind, *mapping.tables)
        return self.shaped(codes)

    def shaped(self, flat: np.ndarray) -> np.ndarray:
        """A view that leaves out the margins."""
        return np.ndarray(
            self.shape, flat.dtype, flat.data, strides=(self.frame["width"] * flat.itemsize, flat.itemsize)
        )

    def _planes(self, dtype: type) -> tuple[np.ndarray, np.ndarray]:
        image = self.flat(self.image, dtype)
        return image, image if self.centre is self.image else self.flat(self.centre, dtype)

    def _sampling(self, ring: Ring) -> tuple[object, ...]:
        return self.frame, ring.taps, *self.doubles, self.precision, self.negative
