"""Turns a TIFF's stored values into grey, RGB or bands of data, and transparency."""

from typing import Any

import numpy as np
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from texframe import ImageError
from texframe_builtin.readers.alpha import looks_like_alpha

JPEG_COMPRESSIONS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
COEFFICIENTS_TAG, RANGES_TAG = 529, 532
JPEG_YCBCR = {COEFFICIENTS_TAG: (0.299, 0.587, 0.114), RANGES_TAG: (0, 255, 128, 255, 128, 255)}


def split_alpha(pixels: np.ndarray, page: Any, *, is_mask: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """The bands without the alpha, and where that is not clear."""
    first_extra = pixels.shape[2] - len(page.extrasamples)
    for band, kind in enumerate(page.extrasamples, first_extra):
        if kind == EXTRASAMPLE.UNSPECIFIED or band < 1:
            continue
        alpha = pixels[..., band]
        is_premultiplied = kind == EXTRASAMPLE.ASSOCALPHA and (pixels[..., :first_extra] <= alpha[..., None]).all()
        if is_mask or is_premultiplied or looks_like_alpha(alpha):
            others = pixels[..., :band] if band + 1 == pixels.shape[2] else np.delete(pixels, band, axis=2)
            if is_premultiplied:
                _unmultiply(others[..., :first_extra], alpha, 1 if alpha.dtype.kind == "f" else _white(page))
            return others, alpha != 0
    return pixels, None


def to_colours(pixels: np.ndarray, page: Any) -> np.ndarray:
    match page.photometric:
        case PHOTOMETRIC.MINISBLACK | PHOTOMETRIC.RGB:
            return pixels
        case PHOTOMETRIC.MINISWHITE:
            kind = pixels.dtype.kind
            return _white(page) - pixels if kind == "u" else -pixels if kind == "f" else ~pixels
        case PHOTOMETRIC.PALETTE:
            return _palette(page.colormap)[pixels[..., 0].astype(np.uint16)]
        case PHOTOMETRIC.SEPARATED if pixels.dtype.kind == "u":
            return _from_cmyk(pixels, _white(page))
        case PHOTOMETRIC.YCBCR if page.compression in JPEG_COMPRESSIONS and page.planarconfig == PLANARCONFIG.CONTIG:
            return pixels  # the JPEG decoder has converted them
        case PHOTOMETRIC.YCBCR if pixels.dtype == np.uint8 and pixels.shape[2] == 3 and _is_jpegs_ycbcr(page):
            size = page.imagewidth, page.imagelength
            return np.asarray(Image.frombytes("YCbCr", size, pixels.tobytes()).convert("RGB"))
    name = getattr(page.photometric, "name", page.photometric)
    raise ImageError(f"TIFF colour space {name} is not supported; save it as RGB")


def _white(page: Any) -> int:
    return 2**page.bitspersample - 1


def _unmultiply(colours: np.ndarray, alpha: np.ndarray, opaque: int) -> None:
    """In place. Otherwise a soft edge would darken the texture."""
    partial = (alpha > 0) & (alpha < opaque)
    straight = colours[partial] * (opaque / alpha[partial, None].astype(float))
    colours[partial] = straight if colours.dtype.kind == "f" else np.rint(straight)


def _palette(colormap: np.ndarray) -> np.ndarray:
    """A row for each index. Writers widen 8-bit palettes by 256 or by 257."""
    is_widened = colormap.max() > 255 and ((colormap % 256 == 0) | (colormap % 257 == 0)).all()
    return ((colormap >> 8).astype(np.uint8) if is_widened else colormap).T


def _from_cmyk(inks: np.ndarray, white: int) -> np.ndarray:
    light = white - inks.astype(np.min_scalar_type(white * white))
    return ((light[..., :3] * light[..., 3:4] + white // 2) // white).astype(inks.dtype)


def _is_jpegs_ycbcr(page: Any) -> bool:
    """Whether it has JPEG's weights and ranges, as Pillow assumes, and not those of video."""
    for tag, expected in JPEG_YCBCR.items():
        fractions = page.tags.valueof(tag)
        if fractions is not None and not np.allclose(np.divide(fractions[::2], fractions[1::2]), expected, atol=1e-3):
            return False
    return True
