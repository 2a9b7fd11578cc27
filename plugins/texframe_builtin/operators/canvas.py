"""An image, or a stack of them, in the forms that the kernels read, and the comparisons that operators share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from texframe import ImageError
from texframe_builtin.operators.compiled import BYTES, DOUBLES, SHORTS, Stack, copied, kernel, with_room
from texframe_builtin.operators.flat_maps import FlatMaps, unsigned_type
from texframe_builtin.operators.mappings import Mapping, mapping_of
from texframe_builtin.operators.precision import above, lenient, precision_of, unrounded
from texframe_builtin.operators.rings import Ring
from texframe_builtin.operators.whole_rings import WholeRings

WIDENED_BY_KERNELS = (BYTES, SHORTS, np.dtype(np.float32), DOUBLES)


def _as_stack(image: Stack) -> Stack:
    if isinstance(image, list):
        if image[0].dtype in (BYTES, SHORTS):
            return image
        image = image[0] if len(image) == 1 else np.stack(image)
    if image.ndim not in (2, 3) or image.dtype.kind not in "buif":
        raise ImageError(f"an operator codes a 2-D array of numbers, not {image.dtype} of shape {image.shape}")
    stack = image if image.ndim == 3 else image[None]
    return stack.view(np.uint8) if stack.dtype == bool else stack


def _shape_of(image: Stack) -> tuple[int, ...]:
    return (len(image), *image[0].shape) if isinstance(image, list) else image.shape


class Canvas(FlatMaps):
    """Grey images of one size, within a margin. Patterns are flat arrays over the frame, for `fold` or `shaped`."""

    def __init__(self, image: Stack, margin: int, centre: Stack | None = None) -> None:
        stacks: list[Any] = [_as_stack(each) for each in (image, centre) if each is not None]
        super().__init__(_shape_of(image), margin)
        if len({(_shape_of(stack), stack[0].dtype) for stack in stacks}) > 1:
            raise ImageError("the centre channel must have the image's shape and type")
        self._stacks = unrounded(stacks)
        self.dtype: np.dtype = self._stacks[0][0].dtype
        self.precision = precision_of(self.dtype)
        # Measured from their least value, wide integers lose nothing to a large offset.
        is_wide = self.dtype.kind in "iu" and self.dtype.itemsize >= 4
        self.origin = min(stack.min() for stack in stacks) if is_wide else 0
        # What an operator's first pass leaves for its second.
        self.centre_medians: dict[int, np.ndarray] = {}  # by the window's side
        self.kept_signs: dict[Ring, np.ndarray] = {}
        self._planes: dict[np.dtype, tuple[np.ndarray, np.ndarray]] = {}
        self._negative: bool | None = None

    @property
    def image(self) -> np.ndarray:
        return self._joined(0)

    @property
    def centre(self) -> np.ndarray:
        """The image itself, except under opponent colour."""
        return self._joined(-1)

    @property
    def negative(self) -> bool:
        if self._negative is None:  # before Python 3.12, a cached_property would make all threads take turns
            self._negative = self.dtype.kind != "u" and not self.image.min() >= self.origin
        return self._negative

    @property
    def is_narrow(self) -> bool:
        """Whether the pixels are integers of 8 or 16 bits."""
        return self.dtype.kind != "f" and self.dtype.itemsize <= 2

    def whole(self, ring: Ring, *, by_size: bool = False) -> WholeRings | None:
        """The ring's whole-number weights, if these pixels can use any."""
        return ring.whole(self.dtype.itemsize, by_size) if self.is_narrow else None

    def flat(self, stack: np.ndarray, dtype: np.dtype = DOUBLES) -> np.ndarray:
        """For a kernel that works in this type. Signed pixels are raised to fit it, which changes no difference."""
        if dtype == DOUBLES and stack.dtype in WIDENED_BY_KERNELS:
            return np.ascontiguousarray(stack)
        is_raised = stack.dtype.kind == "i" and dtype.kind == "u"
        origin = stack.dtype.type(np.iinfo(stack.dtype).min) if is_raised else self.origin
        return with_room(above(stack, origin) if origin else stack, dtype)

    def planes(self, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        """The image and the centre, `flat`."""
        if dtype not in self._planes:
            image = self.flat(self.image, dtype)
            self._planes[dtype] = image, image if self.centre is self.image else self.flat(self.centre, dtype)
        return self._planes[dtype]

    def new_bits(self, ring: Ring) -> np.ndarray:
        return self.new_map(unsigned_type(2**ring.points))

    def signs(self, ring: Ring) -> np.ndarray:
        """Bit p is set where sample p ≥ centre."""
        if whole := self.whole(ring):
            return self._whole_sign_codes([whole], mapping_of("raw", ring.points))
        bits = self.new_bits(ring)
        kernel.sign_bits(*self._sampling(ring), bits)
        return bits

    def sign_codes(self, rings: Sequence[Ring], labels: Mapping) -> np.ndarray:
        """The `fold` of these rings' `signs`."""
        wholes = [whole for whole in map(self.whole, rings) if whole]
        if len(wholes) == len(rings) and len({whole.dtype for whole in wholes}) == 1:
            return self.shaped(self._whole_sign_codes(wholes, labels))
        return self.fold([(self.signs(ring), labels) for ring in rings])

    def beyond(self, ring: Ring, thresholds: Sequence[float], signs: np.ndarray | None = None) -> list[np.ndarray]:
        """The samples at least their image's threshold above the centre, and those at least as far below.

        A sample that ties with the centre is neither, unless ``signs`` is given to be filled too.
        """
        bits = self.new_bits(ring), self.new_bits(ring)
        kernel.threshold_bits(*self._sampling(ring), lenient(thresholds), *bits, signs)
        return list(bits)

    def _joined(self, which: int) -> np.ndarray:
        """A list of planes is copied into one array only if a kernel needs that."""
        if isinstance(self._stacks[which], list):
            self._stacks[which] = copied(self._stacks[which], self.dtype)
        return self._stacks[which]

    def _whole_sign_codes(self, wholes: Sequence[WholeRings], labels: Mapping) -> np.ndarray:
        dtype, step = wholes[0].dtype, self.frame["step"]
        if dtype == self.dtype and dtype not in self._planes:  # nothing to convert, and no flat copy to reuse
            stacks = [list(map(np.ascontiguousarray, stack)) for stack in self._stacks]
        else:
            stacks = [list(flat[: self.count * step].reshape(-1, step)) for flat in self.planes(dtype)]
        codes = self.new_codes([labels] * len(wholes))
        kernel.sign_codes(self.frame, codes, stacks[0], stacks[-1], [(whole.weights[0], labels) for whole in wholes])
        return codes

    def _sampling(self, ring: Ring) -> tuple[dict[str, int], kernel.Ring, np.ndarray, np.ndarray, float, bool]:
        return self.frame, ring.taps, *self.planes(DOUBLES), self.precision, self.negative
