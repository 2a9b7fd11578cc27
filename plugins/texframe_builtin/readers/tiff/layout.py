"""Finds a TIFF's one picture among its previews, pyramid levels and masks, and reads the stored values."""

import math
from typing import Any, NamedTuple

import numpy as np

from texframe import ImageError
from texframe.limits import check_pixels
from texframe_builtin.readers.refusals import TRUNCATED, check_single

SLIDE_KINDS = ("svs", "ndpi", "qpi", "bif", "philips")  # tifffile's first series of these is the slide
PREVIEW_NAMES = ("label", "macro", "thumbnail", "overview")
LOST_PAGES = "truncated: the file ends before its pages do"


class Picture(NamedTuple):
    """Where a picture is stored, in tifffile's objects."""

    page: Any
    channels: Any  # the series, where each band is a page of its own; otherwise None
    mask_page: Any


def all_pages(tiff: Any) -> list[Any]:
    pages = [page.aspage() for page in tiff.pages]
    if not pages or _has_lost_pages(tiff):
        raise ImageError(LOST_PAGES)
    return pages


def full_pages(pages: list[Any]) -> list[Any]:
    """Those that are neither previews nor masks."""
    return [page for page in pages if not page.is_reduced and not page.is_mask] or pages


def hides_pages(tiff: Any, page: Any) -> bool:
    """A large stack may lie behind a single page."""
    return _declared_pages(tiff) > 1 or tiff.is_stk or '"truncated": true' in (page.shaped_description or "")


def _declared_pages(tiff: Any) -> int:
    return (tiff.imagej_metadata or {}).get("images", 1)


def find_picture(tiff: Any, pages: list[Any]) -> Picture:
    full = full_pages(pages)
    page, channels = full[0], None
    if page.is_dng or (page.is_reduced and page.subifds):
        raise ImageError("is camera raw, or another TIFF whose first page is only a preview; export it as plain TIFF")
    if len(full) > 1 or hides_pages(tiff, page):
        series = _only_series(tiff, full)
        page, channels = series.keyframe, series if series.size > series.keyframe.size else None
    if channels is None and _declared_pages(tiff) > 1:
        raise ImageError(LOST_PAGES)
    check_single(page.imagedepth)
    masks = (each for each in pages if each.is_mask and each is not page and size_of(each) == size_of(page))
    return Picture(page, channels, next(masks, None))


def read_page(page: Any) -> np.ndarray:
    """With the bands last."""
    check_pixels(*size_of(page), page.samplesperpixel)
    check_complete(page)
    pixels = page.asarray(maxworkers=1)
    return np.moveaxis(pixels, 0, -1) if page.axes.startswith("S") else np.atleast_3d(pixels)


def read_channels(series: Any) -> np.ndarray:
    """With the bands last."""
    shape = [series.shape[series.axes.index(axis)] for axis in "YXC"]
    check_pixels(*shape)
    for page in series.pages:
        check_complete(page)
    pixels = series.asarray(maxworkers=1)
    return np.moveaxis(pixels, [series.axes.index(axis) for axis in "YXC"], [0, 1, 2]).reshape(shape)


def _only_series(tiff: Any, full: list[Any]) -> Any:
    """The series of the picture. It is an error if that is a stack, or if a page is left that is no part of it."""
    offsets = {page.offset for page in full}
    series, *others = [each for each in tiff.series if each.keyframe.offset in offsets]
    planes = math.prod(length for axis, length in zip(series.axes, series.shape, strict=True) if axis not in "YXCS")
    check_single(planes)
    if series.kind not in SLIDE_KINDS:
        # tifffile takes any page of half the size for a pyramid's level. Real pyramids are tiled.
        parts = list(series.levels) if series.keyframe.is_tiled else [series]
        parts += [each for each in others if is_preview(each)]
        if offsets - {page.offset for part in parts for page in part.pages if page is not None}:
            check_single(len(full))
    if series.size > series.keyframe.size and series.keyframe.samplesperpixel > 1:
        check_single(series.size // series.keyframe.size)  # each channel is a colour picture
    return series


def is_preview(series: Any) -> bool:
    """Whether it is the thumbnail or the label that an OME file keeps beside its picture."""
    return series.kind == "ome" and series.name.lower().startswith(PREVIEW_NAMES)


def _has_lost_pages(tiff: Any) -> bool:
    """Whether the last page that tifffile could read points to another."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    return any(tiff.filehandle.read(tiff.tiff.offsetsize))


def check_complete(page: Any) -> None:
    """tifffile would fill what is missing with zeros."""
    if (
        page is None
        or (not page.is_contiguous and len(page.dataoffsets) < math.prod(page.chunked))
        or max(np.add(page.dataoffsets, page.databytecounts)) > page.parent.filehandle.size
    ):
        raise ImageError(TRUNCATED)


def size_of(page: Any) -> tuple[int, int]:
    return page.imagelength, page.imagewidth
