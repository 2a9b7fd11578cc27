"""An image, or a stack of them, in the forms that the kernels read; and the kernels' results as code maps."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import numpy as np

from texframe import ImageError
from texframe.limits import code_shape
from texframe_builtin.operators.compiled import kernel, new_array, with_room
from texframe_builtin.operators.mappings import Mapping
from texframe_builtin.operators.precision import MEAN_PRECISION, above, precision_of, unrounded
from texframe_builtin.operators.rings import Ring
from texframe_builtin.operators.whole_rings import BYTES, SHORTS, WholeRings

DOUBLES = np.dtype(np.float64)


@cache
def unsigned_type(values: int) -> np.dtype:
    return np.min_scalar_type(values - 1)


def _as_stack(image: np.ndarray) -> np.ndarray:
    if image.ndim not in (2, 3) or image.dtype.kind not in "buif":
        raise ImageError(f"an operator codes a 2-D array of numbers, not {image.dtype} of shape {image.shape}")
    stack = image if image.ndim == 3 else image[None]
    return stack.view(np.uint8) if stack.dtype == bool else stack


class Canvas:
    """Grey images of one size, within a margin. Patterns are flat arrays over the frame, for `fold` or `shaped`."""

    def __init__(self, image: np.ndarray, margin: int, centre: np.ndarray | None = None) -> None:
        image = np.asarray(image)
        planes = [_as_stack(np.asarray(plane)) for plane in (image, centre) if plane is not None]
        self.count, height, width = planes[0].shape
        self.shape = (*image.shape[:-2], *code_shape((height, width), margin))
        if (planes[-1].shape, planes[-1].dtype) != (planes[0].shape, planes[0].dtype):
            raise ImageError("the centre channel must have the image's shape and type")
        planes = unrounded(planes)
        self.image, self.centre, self.margin, self.precision = planes[0], planes[-1], margin, precision_of(planes[0])
        start = margin * width + margin
        self.length = self.image.size - 2 * start
        self.frame = {"width": width, "step": height * width, "start": start, "count": self.count}
        # Measured from their least value, wide integers lose nothing to a large offset.
        is_wide = self.image.dtype.kind in "iu" and self.image.itemsize >= 4
        self.origin = min(plane.min() for plane in planes) if is_wide else 0
        # What an operator's first pass leaves for its second.
        self.centre_medians: dict[int, np.ndarray] = {}  # by the window's side
        self.kept_signs: dict[Ring, np.ndarray] = {}
        self._planes: dict[np.dtype, tuple[np.ndarray, np.ndarray]] = {}
        self._weights: np.ndarray | None = None

    @cached_property
    def negative(self) -> bool:
        return self.image.dtype.kind != "u" and not self.image.min() >= self.origin

    @property
    def is_narrow(self) -> bool:
        """Whether the pixels are integers of 8 or 16 bits."""
        return self.image.dtype.kind != "f" and self.image.itemsize <= 2

    def whole(self, ring: Ring, *, by_size: bool = False) -> WholeRings | None:
        """The ring's whole-number weights, if these pixels can use any."""
        return ring.whole(self.image.itemsize, by_size) if self.is_narrow else None

    def flat(self, stack: np.ndarray, dtype: np.dtype = DOUBLES) -> np.ndarray:
        """For a kernel. Narrow signed pixels are raised to fit an unsigned type, which changes no difference."""
        if stack.dtype in (BYTES, SHORTS) and dtype == DOUBLES:
            wide = new_array(stack.size, DOUBLES)
            kernel.widen(wide, with_room(stack, stack.dtype), stack.size)
            return wide
        is_raised = stack.dtype.kind == "i" and dtype.kind == "u"
        origin = stack.dtype.type(np.iinfo(stack.dtype).min) if is_raised else self.origin
        return with_room(above(stack, origin) if origin else stack, dtype)

    def planes(self, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        """The image and the centre, `flat`."""
        if dtype not in self._planes:
            image = self.flat(self.image, dtype)
            self._planes[dtype] = image, image if self.centre is self.image else self.flat(self.centre, dtype)
        return self._planes[dtype]

    def new_map(self, dtype: Any) -> np.ndarray:
        return new_array(self.length, dtype)

    def new_bits(self, ring: Ring) -> np.ndarray:
        return self.new_map(unsigned_type(2**ring.points))

    def weights(self, counted: np.ndarray | None) -> np.ndarray:
        """Over one image's part of the frame, 1 at the pixels that count."""
        if self._weights is None:
            rows, columns = self.shape[-2:]
            self._weights = np.zeros(self.frame["step"] + kernel.SPARE, np.uint8)
            by_row = self._weights[: rows * self.frame["width"]].reshape(rows, -1)
            by_row[:, :columns] = 1 if counted is None else counted
        return self._weights

    def signs(self, ring: Ring) -> np.ndarray:
        """Bit p is set where sample p ≥ centre."""
        bits = self.new_bits(ring)
        if whole := self.whole(ring):
            kernel.whole_signs(self.frame, whole.weights[0], *self.planes(whole.dtype), bits)
        else:
            kernel.centre_bits(*self._sampling(ring), bits, None, None, None, False)
        return bits

    def beyond(self, ring: Ring, thresholds: Sequence[float], signs: np.ndarray | None = None) -> list[np.ndarray]:
        """The samples at least their image's threshold above the centre, and those at least as far below.

        A sample that ties with the centre is neither, unless ``signs`` is given to be filled too.
        """
        bits = self.new_bits(ring), self.new_bits(ring)
        kernel.centre_bits(*self._sampling(ring), signs, *bits, lenient(thresholds), signs is None)
        return list(bits)

    def power_sums(self, stack: np.ndarray, counted: np.ndarray | None, *, squares: bool = False) -> list[list[Any]]:
        """For each image, the sum of the counted pixels, and perhaps of their squares.

        They are taken about the least pixel and returned as fractions, so that a large offset cancels nothing.
        """
        inner = stack[:, self.margin : -self.margin, self.margin : -self.margin]
        if stack.dtype in (BYTES, SHORTS):
            flat = self.planes(stack.dtype)[1] if stack is self.centre else self.flat(stack, stack.dtype)
            sums = np.zeros((self.count, 2), np.int64)
            kernel.power_sums(self.frame, flat, self.weights(counted), squares, sums)
            # A mean of such small integers is safe as a float, which is much quicker.
            return [list(map(Fraction, own)) for own in sums.tolist()] if squares else sums[:, :1].tolist()
        return [_power_sums(pixels if counted is None else pixels[counted], squares) for pixels in inner]

    def reaching_mean(self, stack: np.ndarray, means: Sequence[Any]) -> np.ndarray:
        """1 where a pixel is at least its image's mean."""
        if stack.dtype.kind == "f":
            levels = np.array([mean - abs(mean) * max(self.precision, MEAN_PRECISION) for mean in means], np.float64)
        else:
            levels = np.array(list(map(math.ceil, means)), stack.dtype)
        bright = new_array(stack.size, bool)
        np.greater_equal(stack, levels[:, None, None], out=bright[: stack.size].reshape(stack.shape))
        return bright[self.frame["start"] :].view(np.uint8)

    def fold(self, digits: Sequence[tuple[np.ndarray, Mapping]]) -> np.ndarray:
        """The map of joint codes of several patterns, the first most significant."""
        codes = self.new_map(unsigned_type(math.prod(mapping.bins for _, mapping in digits)))
        kernel.joint_codes(self.frame, codes, digits)
        return self.shaped(codes)

    def shaped(self, flat: np.ndarray) -> np.ndarray:
        """A view that leaves out the margins."""
        strides = [flat.itemsize * step for step in (self.frame["step"], self.frame["width"], 1)]
        return np.ndarray(self.shape, flat.dtype, flat.data, strides=strides[-len(self.shape) :])

    def _sampling(self, ring: Ring) -> tuple[dict[str, int], kernel.Ring, np.ndarray, np.ndarray, float, bool]:
        return self.frame, ring.taps, *self.planes(DOUBLES), self.precision, self.negative


def lenient(thresholds: Sequence[float]) -> np.ndarray:
    """Thresholds that a value equal to them reaches, whichever way a mean was rounded."""
    return np.array(thresholds, np.float64) * (1 - MEAN_PRECISION)


def _power_sums(values: np.ndarray, squares: bool) -> list[Fraction]:
    least = values.min() if values.size else values.dtype.type(0)
    if not np.isfinite(least) or (values.dtype.kind == "f" and not float(values.max(initial=0)) < 1e150):
        raise ImageError("has NaN, infinite or enormous pixels")
    rest, base = above(values, least).astype(np.float64).reshape(-1), Fraction(*least.item().as_integer_ratio())
    total = Fraction(rest.sum())
    sums = [total + rest.size * base]
    if squares:
        sums.append(Fraction(np.square(rest, out=rest).sum()) + 2 * base * total + rest.size * base**2)
    return sums
