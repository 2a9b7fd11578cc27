"""Turns an image and its mask into the planes that operators work on."""

import hashlib
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from texframe.core.errors import ImageError
from texframe.data.masks import load_mask
from texframe.data.pixels import OR_A_VOLUME, intersection, load_pixels, without_array_alpha
from texframe.data.reader_contract import Decoded
from texframe.data.sources import Mask, Source
from texframe.limits import MAX_PIXELS

# Which planes to make of an image: its luma; red, green and blue; or so many bands as they are stored. Its
# surface is one plane of any image, whatever its mask, for finding copies.
Form = Literal["grey", "rgb", "surface"] | int

BYTES, SIZES = np.dtype(np.uint8), range(1, MAX_PIXELS + 1)
LUMA = (19595, 38470, 7471)  # BT.601 in 16-bit fixed point, as Pillow has it
LUMA_STRIP_PIXELS = 2**16


class Sample(NamedTuple):
    """An image as an operator gets it.

    Attributes
    ----------
    planes : sequence of ndarray
        Of one shape and type. They still hold what lies outside the mask: `pixels` hides it.
    mask : ndarray of bool or None
        The pixels to describe; None for all.
    """

    planes: Sequence[np.ndarray]
    mask: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.planes[0].shape

    def pixels(self) -> np.ndarray:
        """The plane, or the planes as the last axis, with zeros outside the mask."""
        planes = [blanked(plane, self.mask) for plane in self.planes]
        return planes[0] if len(planes) == 1 else np.dstack(planes)

    def is_grey(self) -> bool:
        """Whether all its planes are equal."""
        first, *others = self.planes
        # One row rules most colour images out.
        return all(
            plane is first
            or all(np.array_equal(first[rows], plane[rows], equal_nan=True) for rows in (len(first) // 2, ...))
            for plane in others
        )

    def crop(self, area: tuple[slice, slice]) -> "Sample":
        """A view of some rows and columns."""
        return Sample([plane[area] for plane in self.planes], None if self.mask is None else self.mask[area])

    def digest(self) -> bytes:
        """Equal for identical pixels under an identical mask."""
        digest = hashlib.sha256(repr(self.shape).encode())
        for plane in self.planes:
            digest.update(np.ascontiguousarray(plane if self.mask is None else plane[self.mask]).data)
        if self.mask is not None:
            digest.update(np.packbits(self.mask).data)
        return digest.digest()[:16]


def load_sample(source: Source, mask: Mask = None, form: Form = "grey") -> Sample:
    """Decode an image. Transparent, nodata, NaN and infinite pixels join what the mask leaves out."""
    return load_forms(source, mask, (form,))[0]


def load_forms(source: Source, mask: Mask, forms: tuple[Form, ...]) -> list[Sample]:
    """Decode an image once, for several forms."""
    as_grey = forms == ("grey",)
    is_plain = type(source) is np.ndarray and source.ndim == 2 and source.dtype is BYTES and source.size in SIZES
    if is_plain and as_grey and mask is None:
        return [Sample((source,), None)]  # type: ignore[arg-type]  # the steps below would cost a tenth of the work
    wants_bands = not as_grey and (forms == ("surface",) or any(isinstance(form, int) for form in forms))
    image = load_pixels(source, as_grey=as_grey or forms == ("grey", "surface"), wants_bands=wants_bands)
    inside = None if mask is None else load_mask(mask, image)
    return [in_form(image, inside, form) for form in forms]


def blanked(plane: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """A read-only plane that shows operators nothing of what lies outside the mask."""
    if mask is not None:
        bits = f"u{plane.itemsize}"  # multiplying the bits clears NaN too, and is much faster than np.where
        plane = (plane.view(bits) * mask).view(plane.dtype) if plane.itemsize <= 8 else np.where(mask, plane, 0)
    plane = plane.view()
    plane.flags.writeable = False
    return plane


def in_form(image: Decoded, mask: np.ndarray | None, form: Form) -> Sample:
    if form == "surface":
        valid = None if image.valid is None or image.valid.all() else image.valid
        return Sample(planes_of(image.pixels, form), valid)
    if image.is_array and isinstance(form, str):
        image = without_array_alpha(image)
    pixels, inside = image.pixels, intersection(image.valid, mask)
    if inside is not None and inside.all():
        inside = None
    elif inside is not None and not inside.any():
        raise ImageError("its mask is empty" if mask is not None else "every pixel is transparent, NaN or nodata")
    if image.is_array and form == "grey" and min(pixels.shape) > 4 and pixels.ndim == 3:
        raise ImageError(
            f"its shape {pixels.shape} may mean {pixels.shape[2]} bands or {len(pixels)} slices. "
            f"For bands, use `colour=channels` or `colour=opponent`. {OR_A_VOLUME}"
        )
    return Sample(planes_of(pixels, form), inside)


def planes_of(pixels: np.ndarray, form: Form) -> list[np.ndarray]:
    if form == "surface":
        pixels = np.atleast_3d(pixels)
        return [_luma(pixels) if pixels.shape[2] >= 3 else pixels[..., 0]]
    wanted = form if isinstance(form, int) else 1 if form == "grey" else 3
    if pixels.ndim == 2:
        return [pixels] * wanted
    bands = pixels.shape[2]
    if bands == 1:
        return [pixels[..., 0]] * wanted
    if bands == wanted:
        return list(np.moveaxis(pixels, 2, 0))
    if bands == 3 and form == "grey":
        return [_luma(pixels)]
    if form == "grey":
        raise ImageError(
            f"its shape {pixels.shape} means {bands} bands, which have no grey value; "
            "use `colour=channels` or `colour=opponent`"
        )
    raise ImageError(f"has {bands} bands, where {wanted} are expected")


def _luma(pixels: np.ndarray) -> np.ndarray:
    """In the pixels' own type, and exact where R = G = B."""
    grey = np.empty(pixels.shape[:2], pixels.dtype)
    wide: Any = np.float64 if pixels.dtype.kind == "f" else np.int32 if pixels.itemsize == 1 else np.int64
    rows = max(1, LUMA_STRIP_PIXELS // pixels.shape[1])
    with np.errstate(invalid="ignore", over="ignore"):
        for top in range(0, len(grey), rows):
            red, green, blue = (pixels[top : top + rows, :, band].astype(wide) for band in range(3))
            tint = LUMA[0] * (red - green) + LUMA[2] * (blue - green)
            grey[top : top + rows] = green + (tint / 2**16 if wide is np.float64 else (tint + 2**15) >> 16)
    return grey
