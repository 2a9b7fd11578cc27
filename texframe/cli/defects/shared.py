"""The options and the rows that both commands have."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import texframe
from texframe.cli import options as o
from texframe.core.errors import InputError

if TYPE_CHECKING:
    from texframe.models.defects.model import Inspection

COLUMNS = ("path", "score", "defective", "area", "boxes", "error")

OneMask = Annotated[
    Path | None, o.option(o.EVALUATION, "One mask for all the images: black where nothing is to be inspected.")
]
MIN_AREA_HELP = "Ignore defects of fewer pixels."
RATE_HELP = "The share of good images that may be called defective."


def with_one_mask(dataset: texframe.Dataset, mask: Path | None) -> texframe.Dataset:
    if mask is None:
        return dataset
    if any(dataset.masks or ()):
        raise InputError("--mask does not apply: the images have masks of their own")
    mask.stat()
    return replace(dataset, masks=[str(mask)] * len(dataset))


def row_of(found: Inspection) -> dict[str, Any]:
    """An image that cannot be used has neither a score nor a verdict."""
    boxes = None if found.boxes is None else [box._asdict() for box in found.boxes]
    area = None if found.boxes is None else sum(box.area for box in found.boxes)
    return dict(zip(COLUMNS, (found.path, found.score, found.defective, area, boxes, found.error), strict=True))
