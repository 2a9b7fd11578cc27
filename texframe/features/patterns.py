"""The base of operators that give each pixel a code."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from numbers import Integral
from typing import Any

import numpy as np

from texframe.core.contracts import Circle, Operator
from texframe.core.errors import InputError
from texframe.data.samples import Sample
from texframe.features.code_map import DEEP_TILE_PIXELS, CodeMap


class PatternOperator(Operator):
    """An operator that gives each pixel a code. texframe counts the codes into histograms.

    Define ``margin``, ``bins`` and ``codes``; the rest is optional.

    Attributes
    ----------
    margin : int
        The pixels at each edge that get no code.
    bins : sequence of int
        The length of each histogram.
    tileable : bool
        True promises that a code depends only on pixels within ``reach`` and on ``means``. Large images are then
        coded in tiles, on all cores.
    needs_means : bool
        True asks for a first pass through `sums`. `codes` then gets ``means``.
    takes_centre : bool
        True supports opponent colour: `codes` and `sums` may then get ``centre``.
    takes_stacks : bool
        True lets `stack_codes` get several whole images at once, which spreads the cost of each call.
    takes_shared_mask : bool
        With ``takes_stacks``, True lets the images of a stack lie under one mask. `stack_codes` then gets ``counted``.
    takes_lists : bool
        With ``takes_stacks``, True lets a stack be a list of planes, which spares copying them into one array.
    tile_pixels : int
        The most pixels in a tile or a stack. Tiles of more than 16 bits never exceed the default.
    """

    margin: Any
    bins: Any
    needs_means: Any = False
    tileable = takes_stacks = takes_shared_mask = takes_lists = False
    tile_pixels = DEEP_TILE_PIXELS

    @property
    def reach(self) -> int:
        """How far from a pixel its code looks: more than ``margin`` if the operator pads the image to filter it."""
        return self.margin

    def codes(
        self, image: np.ndarray, means: Sequence[Any] | None = None, centre: np.ndarray | None = None
    ) -> Sequence[np.ndarray]:
        """Code a grey image. An operator may leave out the arguments that it has not asked for.

        Parameters
        ----------
        image : ndarray of shape (height, width)
            Any integer or floating-point type. Do not write to it.
        means : sequence of numbers, optional
            With ``needs_means``: what `sums` gave for the whole image, divided by the number of counted pixels.
        centre : ndarray, optional
            With ``takes_centre``, under opponent colour: the band that holds the centre pixels.

        Returns
        -------
        sequence of ndarray
            For each histogram, integers from 0 to its length − 1, of shape (height − 2·margin, width − 2·margin).
        """
        raise NotImplementedError

    def stack_codes(self, stack: Any, centre: Any = None, counted: np.ndarray | None = None) -> Sequence[np.ndarray]:
        """With ``takes_stacks``: code whole images along the first axis, each by its own means. By default `codes`.

        With ``takes_shared_mask``, ``counted`` is as for `sums`, and holds for every image.
        """
        return self.codes(stack) if centre is None else self.codes(stack, centre=centre)

    def sums(self, image: np.ndarray, counted: np.ndarray | None, centre: np.ndarray | None = None) -> Sequence[Any]:
        """The first pass, for operators with ``needs_means``: totals over the counted pixels.

        ``counted`` is a boolean array of the code maps' shape, or None where every pixel counts.
        """
        raise NotImplementedError

    def bin_names(self, histogram: int) -> Sequence[str]:
        """A name for each bin of one histogram."""
        prefix = f"h{histogram}_" if len(self.bins) > 1 else ""
        return [f"{prefix}code{code}" for code in range(self.bins[histogram])]

    def pattern(self, histogram: int, code: int) -> Sequence[Circle]:
        """How reports draw a bin; empty if they cannot."""
        return []

    @property
    def histogram_bins(self) -> Sequence[int]:
        bins = tuple(self.bins)
        if not bins or not all(isinstance(size, Integral) and int(size) > 0 for size in bins):
            raise InputError(f"{self} must have one or more bins in each histogram, not {bins}")
        return tuple(map(int, bins))

    @property
    def least_side(self) -> int:
        if not isinstance(self.margin, Integral) or not 0 <= int(self.margin) <= self.reach:
            raise InputError(f"{self} needs a whole margin from 0 up to its reach, not {self.margin!r}")
        return 2 * int(self.margin) + 1

    @property
    def batch_pixels(self) -> int:
        return self.tile_pixels if self.takes_stacks else 0

    @property
    def feature_names(self) -> list[str]:
        return [name for histogram in range(len(self.bins)) for name in self.bin_names(histogram)]

    def feature_pattern(self, feature: int) -> Sequence[Circle]:
        return self.pattern(*self.locate(feature))

    def locate(self, feature: int) -> tuple[int, int]:
        """A feature's histogram, and its code there."""
        starts = [0, *accumulate(self.bins)]
        histogram = bisect_right(starts, feature) - 1
        return histogram, feature - starts[histogram]

    def dense_map(self, samples: Sequence[Sample]) -> CodeMap:
        return CodeMap(self, samples)
