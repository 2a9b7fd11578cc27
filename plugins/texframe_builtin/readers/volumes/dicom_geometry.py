"""Puts DICOM frames in order by their positions, and checks that they form one even grid."""

from collections.abc import Sequence

import numpy as np

from texframe import ImageError
from texframe_builtin.readers.volumes.dicom_frames import Frame

SAME_POSITION = 1e-4  # mm
MOST_UNEVENNESS = 0.1  # of the gap between slices; scanners round their positions


def are_at_one_position(frames: Sequence[Frame]) -> bool:
    """Then they follow each other in time."""
    return bool(np.ptp(np.array([frame.position for frame in frames]), axis=0).max() < SAME_POSITION)


def in_space(frames: Sequence[Frame]) -> tuple[list[Frame], np.ndarray]:
    """The frames in order, and the affine of the volume that they form."""
    directions = np.array([frame.directions for frame in frames])
    if len({frame.shape for frame in frames}) > 1 or np.ptp(directions, axis=0).max() > 1e-3:
        raise ImageError("its slices differ in size or orientation; take any localiser out of the series")
    along_row, down_column = directions[0].reshape(2, 3)
    positions = np.array([frame.position for frame in frames])
    heights = positions @ np.cross(along_row, down_column)
    order = heights.argsort()
    _check_even(heights[order])
    between_rows, between_columns = (1, 1) if frames[0].pixel_spacing is None else frames[0].pixel_spacing
    first, last = positions[order[[0, -1]]]
    affine = np.eye(4)
    steps = (last - first) / (len(frames) - 1), between_rows * down_column, between_columns * along_row
    affine[:3] = np.column_stack([*steps, first])
    return [frames[at] for at in order], affine


def _check_even(heights: np.ndarray) -> None:
    gaps = np.diff(heights)
    if gaps.min() < SAME_POSITION:
        raise ImageError(
            f"two slices lie at {heights[gaps.argmin()]:.6g} mm, as in a series of several echoes or times; "
            "keep one slice for each position"
        )
    usual = np.quantile(gaps, 0.5, method="lower")
    odd = np.flatnonzero(np.abs(gaps / usual - 1) > MOST_UNEVENNESS)
    if not len(odd):
        return
    steps, place = gaps[odd] / usual, f"between {heights[odd[0]]:.6g} and {heights[odd[0] + 1]:.6g} mm"
    if steps.min() < 1 or np.abs(steps - steps.round()).max() > MOST_UNEVENNESS:
        fault = f"its slices are unevenly spaced {place}"
    else:
        missing = int((steps.round() - 1).sum())
        fault = f"a slice is missing {place}" if missing == 1 else f"{missing} slices are missing, the first {place}"
    raise ImageError(f"{fault}, where others are {usual:.4g} mm apart; to use slices as 2-D images, list their files")
