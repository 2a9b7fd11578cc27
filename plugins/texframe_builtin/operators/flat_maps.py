"""Where the codes of a stack of images lie in the kernels' flat arrays."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from texframe.limits import code_shape
from texframe_builtin.operators.compiled import kernel, new_array
from texframe_builtin.operators.mappings import Mapping


@cache
def unsigned_type(values: int) -> np.dtype:
    return np.min_scalar_type(values - 1)


class FlatMaps:
    """Flat arrays run from the first image's first coded pixel to the last one's last, through the margins."""

    def __init__(self, shape: tuple[int, ...], margin: int) -> None:
        *count, height, width = shape
        self.count, self.margin = math.prod(count), margin
        self.shape = (*count, *code_shape((height, width), margin))
        start = margin * width + margin
        self.length = self.count * height * width - 2 * start
        self.frame = {"width": width, "step": height * width, "start": start, "count": self.count}
        self._weights: np.ndarray | None = None

    def new_map(self, dtype: Any) -> np.ndarray:
        return new_array(self.length, dtype)

    def new_codes(self, digits: Iterable[Mapping]) -> np.ndarray:
        return self.new_map(unsigned_type(math.prod(mapping.bins for mapping in digits)))

    def weights(self, counted: np.ndarray | None) -> np.ndarray:
        """Over one image's part of the frame, 1 at the pixels that count."""
        if self._weights is None:
            rows, columns = self.shape[-2:]
            self._weights = np.zeros(self.frame["step"] + kernel.SPARE, np.uint8)
            by_row = self._weights[: rows * self.frame["width"]].reshape(rows, -1)
            by_row[:, :columns] = 1 if counted is None else counted
        return self._weights

    def fold(self, digits: Sequence[tuple[np.ndarray, Mapping]]) -> np.ndarray:
        """The map of joint codes of several patterns, the first most significant."""
        codes = self.new_codes(mapping for _, mapping in digits)
        kernel.joint_codes(self.frame, codes, digits)
        return self.shaped(codes)

    def shaped(self, flat: np.ndarray) -> np.ndarray:
        """A view that leaves out the margins."""
        strides = [flat.itemsize * step for step in (self.frame["step"], self.frame["width"], 1)]
        return np.ndarray(self.shape, flat.dtype, flat.data, strides=strides[-len(self.shape) :])
