"""DICOM files and series, through pydicom."""

from collections.abc import Sequence
from typing import Any

from texframe import Decoded, ImageError, ImageFile, LazySlices, Reader, ScanHeader, Volume
from texframe_builtin.readers.refusals import TRUNCATED
from texframe_builtin.readers.volumes.dicom_files import START, frame_count, naming_file, read_dataset, text_of
from texframe_builtin.readers.volumes.dicom_frames import Frame, frames_of
from texframe_builtin.readers.volumes.dicom_geometry import are_at_one_position, in_space
from texframe_builtin.readers.volumes.scans import image_or_volume

HEADER_TAGS = ["ImageType", "SOPClassUID", "Modality", "PatientID", "SeriesInstanceUID", "ImagePositionPatient"]
HEADER_TAGS += ["NumberOfFrames", "Rows"]
SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"


class Dicom(Reader):
    """A single slice, a multi-frame file, or a folder that holds one series."""

    signatures = (bytes(128) + b"DICM",)
    has_headers = True

    def recognises(self, head: bytes) -> bool:
        return START.match(head) is not None

    def header(self, path: str) -> ScanHeader | None:
        dataset = read_dataset(path, stop_before_pixels=True, specific_tags=HEADER_TAGS)
        if "Rows" not in dataset:
            return None
        is_by_product = _is_by_product(dataset)
        is_slice = "ImagePositionPatient" in dataset and frame_count(dataset) == 1 and not is_by_product
        series = text_of(dataset, "SeriesInstanceUID") if is_slice else ""
        return ScanHeader(text_of(dataset, "PatientID"), series, is_by_product)

    def read(self, file: ImageFile) -> Decoded | Volume:
        frames = frames_of(read_dataset(file.path))
        if len(frames) > 1 and all(frame.position is not None for frame in frames) and not are_at_one_position(frames):
            return _in_space(frames)
        return image_or_volume(_slices(frames), frames[0].spacing)

    def read_series(self, paths: Sequence[str]) -> Decoded | Volume:
        frames, series = [], set()
        for path in paths:
            with naming_file(path):
                dataset = read_dataset(path, stop_before_pixels=True)
                if "Rows" not in dataset and not _is_other_object(dataset):
                    raise ImageError(TRUNCATED)
                if "Rows" in dataset and not _is_by_product(dataset):
                    frames += frames_of(dataset, path)
                    series.add(text_of(dataset, "SeriesInstanceUID"))
        if not series:
            raise ImageError("holds no slices of a DICOM series")
        if len(series) > 1:
            raise ImageError(f"holds {len(series)} DICOM series; put each in a folder of its own")
        if not all(frame.position is not None for frame in frames):
            raise ImageError("its slices do not say where they lie, so they cannot be put in order")
        return _in_space(frames) if len(frames) > 1 else Decoded(frames[0].pixels())


def _is_other_object(dataset: Any) -> bool:
    """Whether it is no image by its kind, as the contours and reports that may lie among the slices."""
    kind = dataset.get("SOPClassUID")
    is_whole = kind and dataset.file_meta.get("MediaStorageSOPClassUID", kind) == kind  # the file may end within it
    return bool(is_whole and "Image Storage" not in kind.name)


def _is_by_product(dataset: Any) -> bool:
    """Whether it is a localiser, a screenshot such as a dose report, a segmentation or a map of doses."""
    is_screenshot = text_of(dataset, "SOPClassUID") == SECONDARY_CAPTURE and "ImagePositionPatient" not in dataset
    is_localiser = "LOCALIZER" in text_of(dataset, "ImageType")
    return is_screenshot or is_localiser or text_of(dataset, "Modality") in ("SEG", "RTDOSE")


def _slices(frames: Sequence[Frame]) -> LazySlices:
    return LazySlices((len(frames), *frames[0].shape), lambda at: frames[at].pixels())


def _in_space(frames: Sequence[Frame]) -> Decoded | Volume:
    ordered, affine = in_space(frames)
    return image_or_volume(_slices(ordered), None, affine)
