"""Turns a file or an array into the planes and the mask that operators work on."""

import hashlib
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from texframe.core.errors import ImageError, InputError
from texframe.data.decoding import STRIP_PIXELS, Decoded, decode, split_alpha
from texframe.limits import MAX_BANDS, MAX_PIXELS, check_pixels
from texframe.runtime.files import FilePath

Source = np.ndarray | FilePath
Images = Sequence[Source] | np.ndarray
Masks = Sequence[Source | None] | np.ndarray | None

BYTES, SIZES = np.dtype(np.uint8), range(1, MAX_PIXELS + 1)
LUMA = (19595, 38470, 7471)  # BT.601 in 16-bit fixed point, as Pillow has it


class Sample(NamedTuple):
    planes: Sequence[np.ndarray]
    mask: np.ndarray | None  # None where every pixel is inside

    @property
    def shape(self) -> tuple[int, int]:
        return self.planes[0].shape

    def digest(self) -> bytes:
        """Equal for identical pixels under an identical mask."""
        digest = hashlib.sha256(repr(self.shape).encode())
        for plane in self.planes:
            digest.update(np.ascontiguousarray(plane if self.mask is None else plane[self.mask]).data)
        if self.mask is not None:
            digest.update(np.packbits(self.mask).data)
        return digest.digest()[:16]


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def name_of(source: Source, position: int) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"image {position}"


def as_sources(images: Any, what: str = "images") -> Sequence[Any]:
    """A list of arrays and paths, or a stack, as something that can be indexed."""
    if is_path(images) or isinstance(images, Image.Image) or not np.iterable(images):
        raise InputError(f"{what} must be a list of arrays or paths; for a single one, pass [{what[:-1]}]")
    if hasattr(images, "to_numpy"):
        images = images.to_numpy()
    if not isinstance(images, np.ndarray):
        return images if isinstance(images, list | tuple) else list(images)
    if images.dtype.kind in "OUS":
        return images.reshape(-1).tolist()
    if images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4):
        raise InputError(
            f"an array of shape {images.shape} looks like one {what[:-1]}, not a stack of {what}; pass [{what[:-1]}]"
        )
    return images  # type: ignore[return-value]


def as_masks(masks: Masks, count: int) -> Sequence[Source | None]:
    listed = [None] * count if masks is None else as_sources(masks, "masks")
    if len(listed) != count:
        raise InputError(f"there are {count} images but {len(listed)} masks; use None for an image without one")
    return listed


def load_sample(source: Source, mask: Source | None = None, *, grey: bool = True) -> Sample:
    """One plane if ``grey``, else one a band. Transparent, NaN and infinite pixels join what the mask leaves out."""
    if (
        type(source) is np.ndarray
        and mask is None
        and source.ndim == 2
        and source.dtype is BYTES
        and source.size in SIZES
    ):
        return Sample([source], None)  # the usual case, where the steps below would cost a tenth of the work
    pixels, inside = _pixels(source, grey)
    if pixels.dtype.kind == "f":
        finite = np.isfinite(pixels)
        inside = _both(inside, finite if pixels.ndim == 2 else finite.all(axis=2))
    if mask is not None:
        inside = _both(inside, _load_mask(mask, pixels.shape[:2]))
    if inside is not None and inside.all():
        inside = None
    elif inside is not None and not inside.any():
        raise ImageError("its mask is empty" if mask is not None else "every pixel is transparent or NaN")
    if pixels.ndim == 2:
        return Sample([pixels], inside)
    return Sample([_luma(pixels)] if grey else list(np.moveaxis(pixels, 2, 0)), inside)


def in_bands(sample: Sample, bands: int) -> Sample:
    """Colour as grey, or grey as equal bands."""
    planes = sample.planes
    if len(planes) == bands:
        return sample
    if len(planes) == 1:
        return Sample([planes[0]] * bands, sample.mask)
    if bands == 1:
        grey = load_sample(np.dstack(planes))
        return Sample(grey.planes, _both(grey.mask, sample.mask))
    raise ImageError(f"has {len(planes)} bands, where {bands} are expected")


def _pixels(source: Source, grey: bool) -> tuple[np.ndarray, np.ndarray | None]:
    if isinstance(source, np.ndarray):
        decoded = Decoded(source, is_array=True)
    elif isinstance(source, Image.Image):
        is_plain = source.mode in ("L", "RGB", "F", "I", "I;16")
        decoded = Decoded(np.asarray(source)) if is_plain else split_alpha(np.asarray(source.convert("RGBA")))
    else:
        decoded = decode(source, grey=grey) if is_path(source) else Decoded(np.asarray(source), is_array=True)
    pixels, inside, is_array = decoded
    if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "buif" or not pixels.size:
        raise ImageError(f"an image is a 2-D or 3-D array of real numbers, not {pixels.dtype} of shape {pixels.shape}")
    check_pixels(*pixels.shape)
    if type(pixels) is not np.ndarray:
        pixels, inside = np.asarray(pixels), np.atleast_3d(~np.ma.getmaskarray(pixels)).min(axis=2)
    if pixels.dtype.kind == "b":
        pixels = pixels * np.uint8(255)
    elif not pixels.dtype.isnative:
        pixels = pixels.astype(pixels.dtype.newbyteorder("="))
    if pixels.ndim == 2:
        return pixels, inside
    if grey and is_array and pixels.shape[2] in (2, 4):
        pixels, opaque, _ = split_alpha(pixels)
        inside = _both(inside, opaque)
    if pixels.shape[2] > MAX_BANDS or (grey and pixels.shape[2] not in (1, 3)):
        fix = "use colour 'channels' or 'opponent'" if pixels.shape[2] <= MAX_BANDS else "the bands must come last"
        raise ImageError(f"its shape {pixels.shape} means {pixels.shape[2]} bands, which have no grey value; {fix}")
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels, inside


def _luma(pixels: np.ndarray) -> np.ndarray:
    """In the pixels' own type, and exact where R = G = B."""
    grey = np.empty(pixels.shape[:2], pixels.dtype)
    wide: Any = np.float64 if pixels.dtype.kind == "f" else np.int32 if pixels.itemsize == 1 else np.int64
    rows = max(1, STRIP_PIXELS // 64 // pixels.shape[1])
    with np.errstate(invalid="ignore"):
        for top in range(0, len(grey), rows):
            red, green, blue = (pixels[top : top + rows, :, band].astype(wide) for band in range(3))
            tint = LUMA[0] * (red - green) + LUMA[2] * (blue - green)
            grey[top : top + rows] = green + (tint / 2**16 if wide is np.float64 else (tint + 2**15) >> 16)
    return grey


def _load_mask(source: Source, shape: tuple[int, ...]) -> np.ndarray:
    name = f"mask {os.fspath(source)}" if isinstance(source, str | os.PathLike) else "mask"
    try:
        is_ready = isinstance(source, np.ndarray) and source.dtype == bool and source.ndim == 2
        pixels, opaque = (np.asarray(source), None) if is_ready else _pixels(source, grey=False)
    except ImageError as error:
        raise ImageError(f"{name}: {error}") from error
    if pixels.shape[:2] != shape:
        raise ImageError(
            f"{name} is {pixels.shape[1]}×{pixels.shape[0]} pixels, but the image is {shape[1]}×{shape[0]}"
        )
    if is_ready:
        return pixels
    # JPEG leaves faint ripples around a mask's edge.
    inside = pixels > (pixels.max() // 2 if name.lower().endswith((".jpg", ".jpeg")) else 0)
    inside = inside if inside.ndim == 2 else inside.max(axis=2)
    return inside if opaque is None else inside & opaque


def _both(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    return second if first is None else first if second is None else first & second
