"""Writes a texture map as an indexed image."""

from pathlib import Path
from typing import Any

import numpy as np

from texframe.core.errors import ImageError, InputError
from texframe.models.segmentation import Segmentation
from texframe.reports.palette import map_colours
from texframe.runtime.files import whole_file

TIFF_SUFFIXES = (".tif", ".tiff")
MAX_PNG_CLASSES = 254
# The pixel scale, tie points, transformation, the three of the key directory, and a satellite's camera model.
GEOTIFF_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
ORIENTATION, NODATA = 274, 42113


def check_classes(path: Path, count: int) -> None:
    if count > MAX_PNG_CLASSES and path.suffix.lower() not in TIFF_SUFFIXES:
        raise InputError(f"an indexed PNG holds {MAX_PNG_CLASSES} classes, not {count}; write a TIFF")


def write_map(path: Path, found: Segmentation, image: Path) -> None:
    """As a TIFF, it has the georeferencing of the image, and says that what is outside the mask is no data."""
    colours = map_colours(found.classes)
    if path.suffix.lower() not in TIFF_SUFFIXES:
        from PIL import Image

        indexed = Image.fromarray(found.labels)
        indexed.putpalette(colours.tobytes())
        with whole_file(path) as file:
            indexed.save(file, "PNG", compress_level=3)
        return
    import tifffile

    palette = np.zeros((3, 256**found.labels.itemsize), np.uint16)
    palette[:, : len(colours)] = colours.T * np.uint16(257)
    tags = [*georeferencing(image), (NODATA, "s", 0, str(len(found.classes) + 1), True)]
    with whole_file(path) as file:
        tifffile.imwrite(
            file,
            found.labels,
            photometric="palette",
            colormap=palette,
            compression="zlib",
            extratags=tags,
            metadata=None,
        )


def georeferencing(image: Path) -> list[Any]:
    """The tags that place an image on a map, as tifffile writes them; none unless it is a GeoTIFF."""
    import tifffile

    try:
        with tifffile.TiffFile(image) as tiff:
            tags = tiff.pages.first.tags
            found = [
                (code, tag.dtype, 0 if tag.dtype == 2 else tag.count, tag.value, True)
                for code in GEOTIFF_TAGS
                if (tag := tags.get(code))
            ]
            is_turned = tags.valueof(ORIENTATION, 1) != 1
    except tifffile.TiffFileError:
        return []
    if found and is_turned:
        raise ImageError(
            f"{image}: its orientation tag turns it, so its georeferencing would not fit the map; write a PNG"
        )
    return found
