"""What the built-in operators share: rings at several radii, and statistics of the image."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import numpy as np

from texframe import Between, ImageError, InputError, PatternOperator
from texframe_builtin.operators.canvas import Canvas
from texframe_builtin.operators.compiled import Stack
from texframe_builtin.operators.means import Means, power_sums
from texframe_builtin.operators.rings import Ring, circle, margin_of

Points = Annotated[int, Between(2, 32)]
Radius = Annotated[float, Between(0, 1000, above=True)]
Radii = Sequence[Radius] | Radius

_validated: set[tuple[type, str]] = set()


class RingOperator(PatternOperator):
    """An operator that samples ``points`` on a circle at each of ``radii``.

    Parameters
    ----------
    points : int
        Samples on each circle.
    radii : float or sequence of float
        The circles' radii, in pixels.
    """

    points: int
    radii: Radii
    tileable = takes_stacks = takes_shared_mask = takes_centre = True
    # Whole rings are coded so quickly that small tiles would spend their time in Python, and queue for the GIL.
    whole_tile_pixels: Any = PatternOperator.tile_pixels

    @property
    def scales(self) -> Sequence[float]:
        return self.radii if hasattr(self.radii, "__len__") else (self.radii,)  # type: ignore[return-value]

    @property
    def margin(self) -> int:
        return margin_of(max(self.scales))

    @property
    def rings(self) -> list[Ring]:
        return [circle(self.points, radius) for radius in self.scales]

    @property
    def tile_pixels(self) -> int:  # type: ignore[override]
        is_whole = all(ring.whole_radius for ring in self.rings)
        return self.whole_tile_pixels if is_whole else PatternOperator.tile_pixels

    def validate(self) -> None:
        super().validate()
        if len(set(self.scales)) < len(self.scales):
            raise InputError("radii must differ from each other")

    def codes_on(self, canvas: Canvas, means: Sequence[Means]) -> list[np.ndarray]:
        """The code maps, given the means of each image if the operator needs them."""
        raise NotImplementedError

    def sums_on(self, canvas: Canvas, counted: np.ndarray | None) -> Sequence[Means]:
        """For each image; by default of its pixels and of their squares."""
        return power_sums(canvas, canvas.image, counted, squares=True)

    def sums(self, image: np.ndarray, counted: np.ndarray | None, centre: np.ndarray | None = None) -> Means:
        return self.sums_on(self.canvas(image, centre), counted)[0]

    def codes(
        self, image: np.ndarray, means: Means | None = None, centre: np.ndarray | None = None
    ) -> list[np.ndarray]:
        return self._codes(self.canvas(image, centre), means)

    def stack_codes(
        self, stack: Stack, centre: Stack | None = None, counted: np.ndarray | None = None
    ) -> list[np.ndarray]:
        self._validate_once()
        together = _coded_together(stack)
        groups = [slice(first, first + together) for first in range(0, len(stack), together)]
        canvases = (Canvas(stack[group], self.margin, None if centre is None else centre[group]) for group in groups)
        maps = [self._codes(canvas, None, counted) for canvas in canvases]
        return maps[0] if len(maps) == 1 else list(map(np.concatenate, zip(*maps, strict=True)))

    def canvas(self, image: np.ndarray, centre: np.ndarray | None = None) -> Canvas:
        """Of one grey image."""
        if np.ndim(image) != 2:
            raise ImageError("an operator codes a 2-D array; for colour, use texframe.code_maps or texframe.extract")
        self._validate_once()
        return Canvas(np.asarray(image), self.margin, None if centre is None else np.asarray(centre))

    def _codes(self, canvas: Canvas, means: Means | None, counted: np.ndarray | None = None) -> list[np.ndarray]:
        if means is not None or not self.needs_means:
            return self.codes_on(canvas, [means or ()] * canvas.count)
        pixels = math.prod(canvas.shape[-2:]) if counted is None else max(int(np.count_nonzero(counted)), 1)
        return self.codes_on(canvas, [[total / pixels for total in sums] for sums in self.sums_on(canvas, counted)])

    def _validate_once(self) -> None:
        """The kernels trust the parameters, so those set by hand are checked too."""
        if (key := (type(self), repr(vars(self)))) not in _validated:
            self.validate()
            _validated.add(key)


def _coded_together(stack: Stack) -> int:
    """How many of the images share a canvas."""
    if stack[0].itemsize <= 2:
        return len(stack)
    if stack[0].dtype == np.float64:
        return max(1, PatternOperator.tile_pixels // stack[0].size)
    return 1  # how the other types are widened depends on their values, which must be each image's own


def joint_names(*digits: tuple[str, Iterable[str]]) -> list[str]:
    """Names for the bins of a joint histogram, from each digit's prefix and bin names."""
    named = ([f"{prefix}{name}" for name in names] for prefix, names in digits)
    return ["_".join(names) for names in itertools.product(*named)]
