"""Recognises a TIFF that holds a stack of slices, and reads them one by one."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import numpy as np

from texframe import ImageError
from texframe.limits import check_whole_volume
from texframe_builtin.readers.refusals import TRUNCATED, check_single
from texframe_builtin.readers.tiff.layout import (
    SLIDE_KINDS,
    check_complete,
    full_pages,
    hides_pages,
    is_preview,
    read_page,
    size_of,
)
from texframe_builtin.readers.volumes.scans import MILLIMETRES

LEAST_PLAIN_PAGES = 3  # two pages that say nothing of themselves are likelier a stereo pair, or a picture and its mask


@dataclass(frozen=True)
class Stack:
    """``slices`` yields the stored values with their bands last, as long as the file is open."""

    page: Any  # describes them all
    depth: int
    slices: Callable[[], Iterator[np.ndarray]]


def find_stack(tiff: Any, every_page: list[Any]) -> Stack | None:
    pages = full_pages(every_page)
    if pages[0].is_dng or not (len(pages) > 1 or pages[0].imagedepth > 1 or hides_pages(tiff, pages[0])):
        return None
    series = tiff.series[0]
    along = [length for axis, length in _long_axes(series) if axis not in "YXCS"]  # in depth or time
    if series.kind in SLIDE_KINDS or (tiff.is_ome and len(tiff.series) > 1 and not along):
        return None
    if len(along) > 1:
        raise ImageError(f"holds {along[0]} volumes of {math.prod(along[1:])} slices; save each as a file of its own")
    if tiff.is_ome:
        check_single(sum(not is_preview(each) for each in tiff.series), "series")
    # Pages that were appended one by one are a series each.
    is_plain = series.kind in ("generic", "uniform") or (len(tiff.series) > 1 and not tiff.is_ome)
    if along and not is_plain:
        return Stack(series.keyframe, along[0], lambda: _slices_of(series, along[0]))
    is_uniform = len({(page.shape, page.dtype, page.photometric, page.imagedepth) for page in pages}) == 1
    if is_plain and is_uniform and len(pages) >= LEAST_PLAIN_PAGES and pages[0].imagedepth == 1:
        return Stack(pages[0], len(pages), lambda: map(read_page, pages))
    return None


def _long_axes(series: Any) -> list[tuple[str, int]]:
    """The letter and the length of each axis that is longer than 1."""
    return [(axis, length) for axis, length in zip(series.axes, series.shape, strict=True) if length > 1]


def _slices_of(series: Any, depth: int) -> Iterator[np.ndarray]:
    keyframe, (axes, lengths) = series.keyframe, zip(*_long_axes(series), strict=True)
    if "C" in axes and keyframe.samplesperpixel > 1 and series.size > depth * keyframe.size:
        raise ImageError("each of its channels is a colour picture; save each as a file of its own")
    page_count = series.size // keyframe.size
    if keyframe.imagedepth == 1 and size_of(keyframe) == _size(series) and len(series.pages) == page_count:
        numbers = np.arange(page_count)
        by_slice = numbers.reshape(-1, depth).T if axes[0] == "C" else numbers.reshape(depth, -1)
        for own in by_slice.tolist():
            pages = [series.pages[number] for number in own]
            for page in pages:
                check_complete(page)
            yield np.dstack([read_page(page.aspage()) for page in pages])
        return
    whole = _whole(series).reshape(lengths)
    # The stack's own axis is none of these, so it gets −1 and comes first.
    order = sorted(range(len(axes)), key=lambda at: "YXCS".find(axes[at]))
    yield from (pixels.reshape(*_size(series), -1) for pixels in whole.transpose(order))


def _whole(series: Any) -> np.ndarray:
    """For a stack that lies behind one page."""
    tiff = series.parent
    if series.dataoffset is None:
        check_whole_volume(series.shape)
        for page in series.pages:
            check_complete(page)
        return series.asarray(maxworkers=1)
    if series.dataoffset + series.nbytes > tiff.filehandle.size:
        raise ImageError(TRUNCATED)
    dtype = series.dtype.newbyteorder(tiff.byteorder)
    return np.asarray(np.memmap(tiff.filehandle.path, dtype, "r", series.dataoffset, series.shape))


def _size(series: Any) -> tuple[int, int]:
    return series.shape[series.axes.index("Y")], series.shape[series.axes.index("X")]


def spacing_of(tiff: Any) -> tuple[float, ...] | None:
    """Along z, y and x in millimetres, if ImageJ or OME has recorded it for a stack in space."""
    if "Z" not in tiff.series[0].axes:
        return None
    if tiff.is_ome:
        pixels = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")
        sizes = {} if pixels is None else pixels.attrib
        return tuple(
            float(sizes.get(key, 0)) * MILLIMETRES.get(sizes.get(f"{key}Unit", "µm"), 0)
            for key in ("PhysicalSizeZ", "PhysicalSizeY", "PhysicalSizeX")
        )
    metadata = tiff.imagej_metadata or {}
    if "spacing" not in metadata and "unit" not in metadata:
        return None
    across, down = tiff.pages.first.resolution
    # ImageJ names the unit of y or z only where it differs from that of x.
    z, y, x = (MILLIMETRES.get(metadata.get(f"{axis}unit", metadata.get("unit", "")), 1) for axis in "zyx")
    return (z * abs(metadata.get("spacing", 1)), y / down, x / across) if across and down else None
