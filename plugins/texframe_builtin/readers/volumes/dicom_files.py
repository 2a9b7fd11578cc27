"""Parses one DICOM file, and decompresses its pixels."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from texframe import ImageError, InputError
from texframe_builtin.readers.refusals import TRUNCATED
from texframe_builtin.readers.volumes.extra import library

# Older files have no preamble. They begin with an early tag of group 8, then its type or else its short length.
START = re.compile(rb".{128}DICM|\x08\0[\0-\x16]\0([A-Z]{2}|.\0\0\0)", re.DOTALL)
# pydicom needs further packages for these transfer syntaxes, which are common in archives. imagecodecs has them.
CODECS = {
    **{f"1.2.840.10008.1.2.4.{number}": "jpeg8_decode" for number in (51, 57, 70)},
    **{f"1.2.840.10008.1.2.4.{number}": "jpegls_decode" for number in (80, 81)},
    **{f"1.2.840.10008.1.2.4.{number}": "jpeg2k_decode" for number in (201, 202, 203)},
}


def read_dataset(path: str, **options: Any) -> Any:
    pydicom = library("pydicom", "DICOM")
    with Path(path).open("rb") as stream:
        if not START.match(stream.read(132)):
            raise ImageError("truncated, or not a DICOM file")
        stream.seek(0)
        dataset = pydicom.dcmread(stream, force=True, **options)
    if "TransferSyntaxUID" not in dataset.file_meta:
        is_implicit, _ = dataset.original_encoding
        uid = pydicom.uid
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
    return dataset


@contextmanager
def naming_file(path: str) -> Iterator[None]:
    """Says which of a series' hundreds of files is at fault. Faults of the machine pass as they are."""
    try:
        yield
    except ImageError as error:
        raise ImageError(f"{Path(path).name}: {error}") from error
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the parser and the decoders raise all sorts
        if getattr(error, "errno", None):
            raise
        raise ImageError(f"{Path(path).name}: damaged or truncated ({type(error).__name__})") from error


def text_of(dataset: Any, keyword: str) -> str:
    """As it is stored. pydicom would check the value, and might quote it in a warning."""
    element = dataset.get_item(keyword)
    value = (element and element.value) or ""
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value)).strip("\0 ")


def frame_count(dataset: Any) -> int:
    return int(dataset.get("NumberOfFrames") or 1)


def stored_pixels(dataset: Any, index: int) -> np.ndarray:
    """One frame, before it is rescaled."""
    if not any(f"{kind}PixelData" in dataset for kind in ("", "Float", "DoubleFloat")):
        raise ImageError(TRUNCATED)
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in CODECS:
        return _decompressed(dataset, index, CODECS[syntax])
    pixels = library("pydicom.pixels", "DICOM")
    try:
        is_supported = pixels.get_decoder(syntax).is_available
    except NotImplementedError:
        is_supported = False
    if not is_supported:
        raise ImageError(f"its compression, {syntax.name}, is not supported; decompress it")
    try:
        return pixels.pixel_array(dataset, index=index)
    except ValueError as error:
        if "less than expected" in str(error):
            raise ImageError(TRUNCATED) from error
        raise


def _decompressed(dataset: Any, index: int, codec: str) -> np.ndarray:
    import imagecodecs

    data = library("pydicom.encaps", "DICOM").get_frame(dataset.PixelData, index, number_of_frames=frame_count(dataset))
    stored = getattr(imagecodecs, codec)(data)
    if not dataset.PixelRepresentation:
        return stored
    unused = 8 * stored.itemsize - dataset.BitsStored  # JPEG knows no signs, so the top stored bit is carried up
    return (stored << unused).view(f"i{stored.itemsize}") >> unused
