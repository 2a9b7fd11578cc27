"""NRRD, through pynrrd."""

from typing import Any

import numpy as np

from texframe import Decoded, ImageError, ImageFile, Reader, Volume
from texframe.limits import check_whole_volume
from texframe_builtin.readers.volumes.extra import library
from texframe_builtin.readers.volumes.scans import MILLIMETRES, image_or_volume

SAMPLED_KINDS = ("domain", "space", "time", "???", "none")
COLOUR_KINDS = ("rgb-color", "rgba-color", "3-color", "vector")
# For each space, whether its axes point to the patient's left, back and head, or away.
SIGNS = {
    **dict.fromkeys(["right-anterior-superior", "ras"], (-1, -1, 1)),
    **dict.fromkeys(["left-anterior-superior", "las"], (1, -1, 1)),
}


class Nrrd(Reader):
    """NRRD, with its data in the same file or beside it."""

    signatures = (b"NRRD0",)

    def read(self, file: ImageFile) -> Decoded | Volume:
        nrrd = library("nrrd", "NRRD")
        with file.open() as stream:
            header = nrrd.read_header(stream)
            sizes = header["sizes"].tolist()[::-1]
            kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * len(sizes))]
            has_bands = kinds[0] in COLOUR_KINDS
            axes = len(sizes) - has_bands
            if axes not in (2, 3) or not set(kinds[has_bands:]) <= set(SAMPLED_KINDS):
                raise ImageError(
                    f"its axes are {', '.join(kinds)}, where two or three of space are needed; "
                    "save each volume or layer as a file of its own"
                )
            check_whole_volume(sizes)
            voxels = nrrd.read_data(header, stream, file.path, index_order="C")
        if kinds[0] == "rgba-color":
            voxels = voxels[..., :3]
        return Decoded(voxels) if axes == 2 else image_or_volume(voxels, *_geometry(header))


def _geometry(header: dict[str, Any]) -> tuple[tuple[float, ...] | None, np.ndarray | None]:
    """The spacing or the affine, whichever it has. A header lists its axes as bands, x, y, z."""
    unit = MILLIMETRES.get(header.get("space units", header.get("units", [""]))[-1], 1)
    directions = np.array(header.get("space directions", [])[-3:], float)
    if directions.shape != (3, 3) or not np.isfinite(directions).all():
        return tuple(unit * header["spacings"][:-4:-1]) if "spacings" in header else None, None
    signs = np.array(SIGNS.get(header.get("space", "").lower(), (1, 1, 1)))
    affine = np.eye(4)
    affine[:3] = (unit * signs * np.vstack([directions[::-1], header.get("space origin", np.zeros(3))])).T
    return None, affine
