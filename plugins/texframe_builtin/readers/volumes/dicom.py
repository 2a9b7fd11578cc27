"""DICOM files and series, through pydicom."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from texframe import Decoded, ImageError, ImageFile, LazySlices, Reader, ScanHeader, Volume
from texframe_builtin.readers.volumes.dicom_frames import Frame, frames_of, read_dataset
from texframe_builtin.readers.volumes.dicom_geometry import are_at_one_position, in_space
from texframe_builtin.readers.volumes.scans import image_or_volume

SURVEYED = ["PatientID", "SeriesInstanceUID", "ImagePositionPatient", "NumberOfFrames", "Rows"]


class Dicom(Reader):
    """A single slice, a multi-frame file, or a folder that holds one series."""

    signatures = (bytes(128) + b"DICM",)
    has_headers = True

    def recognises(self, head: bytes) -> bool:
        return head[128:132] == b"DICM"

    def header(self, path: str) -> ScanHeader | None:
        dataset = read_dataset(path, stop_before_pixels=True, specific_tags=SURVEYED)
        if "Rows" not in dataset:
            return None
        is_slice = "ImagePositionPatient" in dataset and int(dataset.get("NumberOfFrames") or 1) == 1
        return ScanHeader(_text(dataset, "PatientID"), _text(dataset, "SeriesInstanceUID") * is_slice)

    def read(self, file: ImageFile) -> Decoded | Volume:
        frames = frames_of(read_dataset(file.path))
        if len(frames) > 1 and all(frame.position is not None for frame in frames) and not are_at_one_position(frames):
            return _in_space(frames)
        return image_or_volume(_slices(frames), frames[0].spacing)

    def read_series(self, paths: Sequence[str]) -> Decoded | Volume:
        frames, series = [], set()
        for path in paths:
            dataset = read_dataset(path, stop_before_pixels=True)
            if "Rows" in dataset:
                frames += frames_of(dataset, path)
                series.add(_text(dataset, "SeriesInstanceUID"))
            elif not _is_other_object(dataset):
                raise ImageError(f"{Path(path).name}: truncated: the file ends before its pixels do")
        if len(series) != 1:
            raise ImageError(f"holds {len(series)} DICOM series; put each in a folder of its own")
        if not all(frame.position is not None for frame in frames):
            raise ImageError("its slices do not say where they lie, so they cannot be put in order")
        return _in_space(frames) if len(frames) > 1 else Decoded(frames[0].pixels())


def _is_other_object(dataset: Any) -> bool:
    """Whether it is no image by its kind, as the contours and reports that may lie among the slices."""
    kind = dataset.file_meta.get("MediaStorageSOPClassUID")
    return bool(kind and "SOPClassUID" in dataset and "Image Storage" not in kind.name)


def _text(dataset: Any, keyword: str) -> str:
    """As it is stored. pydicom would check the value, and might quote it in a warning."""
    element = dataset.get_item(keyword)
    value = (element and element.value) or ""
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value)).strip("\0 ")


def _slices(frames: Sequence[Frame]) -> LazySlices:
    return LazySlices((len(frames), *frames[0].shape), lambda at: frames[at].pixels())


def _in_space(frames: Sequence[Frame]) -> Decoded | Volume:
    ordered, affine = in_space(frames)
    return image_or_volume(_slices(ordered), None, affine)
