"""An image in the forms that the kernels read, and the kernels' results as code maps."""

import math
from collections.abc import Sequence
from functools import cached_property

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
        if self.origin:  # the difference wraps round to the right unsigned value
            plane = (plane - self.origin).view(f"u{plane.itemsize}")
        return np.ascontiguousarray(plane, dtype).reshape(-1)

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

    def values(self, plane: np.ndarray, counted: np.ndarray | None) -> np.ndarray:
        """The counted pixels of an array of the image's shape."""
        inner = plane[self.margin : -self.margin, self.margin : -self.margin]
        return inner if counted is None else inner[counted]

    def total(self, plane: np.ndarray, counted: np.ndarray | None) -> float:
        return self.values(plane, counted).sum(dtype=np.float64)

    def reaching_mean(self, plane: np.ndarray, mean: float) -> np.ndarray:
        """1 where a pixel is at least the mean."""
        pixels = plane.reshape(-1)[self.frame["start"] :][: self.length]
        level = mean - abs(mean) * max(self.precision, MEAN_PRECISION)
        return (pixels >= (np.float64(level) if plane.dtype.kind == "f" else math.ceil(level))).view(np.uint8)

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
