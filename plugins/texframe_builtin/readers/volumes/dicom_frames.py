"""The frames of a DICOM file: where each lies, and its pixels as the values that they stand for."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from texframe import ImageError
from texframe.limits import check_pixels, check_volume
from texframe_builtin.readers.refusals import TRUNCATED
from texframe_builtin.readers.volumes.dicom_files import frame_count, naming_file, read_dataset, stored_pixels
from texframe_builtin.readers.volumes.extra import library
from texframe_builtin.readers.volumes.scans import rescaled

AXIAL = np.array([1.0, 0, 0, 0, 1, 0])


@dataclass(frozen=True, eq=False)
class Frame:
    source: Any  # a dataset; or for one of a series, the path of its file, which is read when it is needed
    index: int
    shape: tuple[int, ...]
    position: np.ndarray | None  # of its first pixel
    directions: np.ndarray  # along a row, then down a column
    pixel_spacing: np.ndarray | None  # between rows, then between columns
    slice_spacing: float | None
    slope: float
    intercept: float

    @property
    def spacing(self) -> tuple[float, ...] | None:
        if self.slice_spacing is None or self.pixel_spacing is None:
            return None
        return abs(self.slice_spacing), *self.pixel_spacing

    def pixels(self) -> np.ndarray:
        if not isinstance(self.source, str):
            return self._values(self.source)
        with naming_file(self.source):
            return self._values(read_dataset(self.source))

    def _values(self, dataset: Any) -> np.ndarray:
        stored, kind = stored_pixels(dataset, self.index), dataset.PhotometricInterpretation
        if kind == "PALETTE COLOR":
            return library("pydicom.pixels", "DICOM").apply_color_lut(stored, dataset)[..., :3]
        if kind == "MONOCHROME1":  # its least value is white
            white = 2**dataset.BitsStored - 1 if stored.dtype.kind == "u" else -1
            return rescaled(stored, -self.slope, white - self.intercept)
        return rescaled(stored, self.slope, self.intercept)


def frames_of(dataset: Any, path: str | None = None) -> list[Frame]:
    """With ``path``, the dataset is only the file's header."""
    if "Rows" not in dataset:
        raise ImageError("holds no image: it is truncated, or a DICOM report, plan or set of contours")
    is_colour = dataset.get("SamplesPerPixel", 1) > 1 or dataset.get("PhotometricInterpretation") == "PALETTE COLOR"
    shape = (dataset.Rows, dataset.Columns, 3) if is_colour else (dataset.Rows, dataset.Columns)
    count = frame_count(dataset)
    check_pixels(*shape)
    check_volume((count, *shape))
    data = dataset.get("PixelData") or dataset.get("FloatPixelData") or dataset.get("DoubleFloatPixelData") or b""
    if path is None and count > max(1, len(data)):  # before a damaged count costs a Frame each
        raise ImageError(TRUNCATED)
    return [_frame(dataset, path or dataset, index, shape) for index in range(count)]


def _frame(dataset: Any, source: Any, index: int, shape: tuple[int, ...]) -> Frame:
    own, shared = (dataset.get(f"{whose}FunctionalGroupsSequence") or () for whose in ("PerFrame", "Shared"))

    def numbers(group: str, keyword: str) -> Any:
        """An enhanced file keeps an attribute in a group, of the frame's own or shared. A plain one has it on top."""
        holders = [item for groups in (*own[index : index + 1], *shared) for item in groups.get(group) or ()]
        found = [holder[keyword] for holder in (*holders, dataset) if keyword in holder]
        return next((np.array(element.value, float) for element in found if not element.is_empty), None)

    slope, intercept = (
        numbers("PixelValueTransformationSequence", f"Rescale{each}") for each in ("Slope", "Intercept")
    )
    slice_spacing = numbers("PixelMeasuresSequence", "SpacingBetweenSlices")
    position = numbers("PlanePositionSequence", "ImagePositionPatient")
    directions = numbers("PlaneOrientationSequence", "ImageOrientationPatient")
    directions = AXIAL if directions is None else directions
    if not own and position is not None and slice_spacing is not None and "FrameTime" not in dataset:
        position += index * slice_spacing * np.cross(*directions.reshape(2, 3))  # only the first frame's is stored
    return Frame(
        source,
        index,
        shape,
        position,
        directions,
        numbers("PixelMeasuresSequence", "PixelSpacing"),
        None if slice_spacing is None else float(slice_spacing),
        float(slope or 1),
        float(intercept or 0),
    )
