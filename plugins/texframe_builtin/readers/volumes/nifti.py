"""NIfTI, through nibabel."""

import gzip
import math
import re
import zlib
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from texframe import Decoded, ImageError, ImageFile, LazySlices, Reader, Volume
from texframe.limits import check_whole_volume
from texframe_builtin.readers.log import silenced
from texframe_builtin.readers.refusals import TRUNCATED
from texframe_builtin.readers.volumes.extra import library
from texframe_builtin.readers.volumes.scans import FROM_RAS, MILLIMETRES, image_or_volume, rescaled

GZIP = b"\x1f\x8b"
MAGIC = re.compile(rb"(?P<version_1>.{344}n\+1\0)|.{4}n\+2\0", re.DOTALL)
FLOAT32_ERROR = 1e-4  # what the rounding of a header's slope and intercept may add to a label


class Nifti(Reader):
    """NIfTI 1 and 2 in a single file. One that is not compressed is mapped, and never read whole."""

    signatures = (GZIP,)

    def recognises(self, head: bytes) -> bool:
        return _magic(head) is not None

    def read(self, file: ImageFile) -> Decoded | Volume:
        nibabel, magic, is_compressed = library("nibabel", "NIfTI"), _magic(file.head), file.head.startswith(GZIP)
        with gzip.open(file.path) if is_compressed else file.open() as stream:
            header_type = nibabel.Nifti1Header if magic and magic["version_1"] else nibabel.Nifti2Header
            with silenced("nibabel.global"):
                header = header_type.from_fileobj(stream)
            width, height, depth, *later = map(int, [*header.get_data_shape(), 1, 1, 1])
            if (count := math.prod(later)) > 1 and depth > 1:
                raise ImageError(f"holds {count} volumes, as a time series does; save each as a file of its own")
            shape = depth * count, height, width
            stored = _unpacked(header, stream, shape) if is_compressed else _mapped(header, file.path, shape)
        if stored.dtype.names:  # red, green and blue
            stored = structured_to_unstructured(stored)[..., :3]
        voxels = _values(stored, header, is_mask=file.as_mask)
        return image_or_volume(voxels) if count > 1 else image_or_volume(voxels, *_geometry(header))


def _values(stored: np.ndarray, header: Any, *, is_mask: bool) -> np.ndarray | LazySlices:
    slope, intercept = header.get_slope_inter()
    if slope is None or (slope, intercept) == (1, 0):
        return stored

    def read(at: int) -> np.ndarray:
        values = rescaled(stored[at], slope, intercept)
        if not is_mask or stored.dtype.kind == "f" or abs(slope) >= 0.5:
            return values
        # Floats that are saved under a scan's header are spread over its integers, so that 1 comes back as 0.99998.
        whole = np.rint(values)
        return np.where(np.abs(values - whole) < 0.6 * abs(slope) + FLOAT32_ERROR, whole, values)

    return LazySlices(stored.shape, read)


def _magic(head: bytes) -> re.Match[bytes] | None:
    if head.startswith(GZIP):
        with suppress(zlib.error):
            head = zlib.decompressobj(wbits=31).decompress(head, 348)
    return MAGIC.match(head)


def _mapped(header: Any, path: str, shape: tuple[int, int, int]) -> np.ndarray:
    try:
        return np.asarray(np.memmap(path, header.get_data_dtype(), "r", header.get_data_offset(), shape))
    except ValueError:
        raise ImageError(TRUNCATED) from None


def _unpacked(header: Any, stream: Any, shape: tuple[int, int, int]) -> np.ndarray:
    check_whole_volume(shape)
    voxels = np.empty(shape, header.get_data_dtype())
    stream.seek(header.get_data_offset())
    for pixels in voxels:  # slice by slice, or gzip would hold a second copy of it all
        if stream.readinto(pixels.reshape(-1).view(np.uint8)) < pixels.nbytes:
            raise ImageError(TRUNCATED)
    stream.read(1)  # at the end, gzip checks its checksum
    return voxels


def _geometry(header: Any) -> tuple[tuple[float, ...], np.ndarray | None]:
    """The spacing, and the affine if the file says how it lies."""
    unit = MILLIMETRES.get(header.get_xyzt_units()[0], 1)
    spacing = tuple(unit * header["pixdim"][3:0:-1])
    if not header["sform_code"] and not header["qform_code"]:
        return spacing, None
    return spacing, (np.diag([unit, unit, unit, 1]) @ FROM_RAS @ header.get_best_affine())[:, [2, 1, 0, 3]]
