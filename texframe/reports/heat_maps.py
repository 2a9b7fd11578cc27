"""Draws defect maps over their images, all on the one colour scale that a model fixes."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from texframe.data.samples import Sample, load_sample
from texframe.data.sources import Mask, Source
from texframe.models.defects.model import DefectModel, Inspection
from texframe.reports.drawings import displayable
from texframe.runtime.files import whole_file

# Red, green, blue and opacity at even steps: from a typical good cell, through the threshold, to as far beyond it.
RAMP = np.array([(0, 60, 200, 0), (0, 130, 255, 0.2), (255, 225, 0, 0.55), (255, 110, 0, 0.6), (215, 0, 0, 0.65)])
SHADES = 256
OUTSIDE_BRIGHTNESS = 0.3
MAX_OVERLAY_SIDE = 4096


class ColourScale(NamedTuple):
    low: float
    threshold: float
    high: float

    @classmethod
    def of(cls, model: DefectModel) -> "ColourScale":
        reach = max(model.threshold - 1, 0.05)
        return cls(model.threshold - reach, model.threshold, model.threshold + reach)

    def __str__(self) -> str:
        return f"clear up to {self.low:.2f}, yellow at the threshold of {self.threshold:.2f}, red from {self.high:.2f}"

    def colours(self, scores: np.ndarray) -> np.ndarray:
        """RGBA, as bytes."""
        steps, ramp = np.linspace(0, SHADES - 1, len(RAMP)), RAMP * (1, 1, 1, 255)
        table = np.stack([np.interp(range(SHADES), steps, band) for band in ramp.T], axis=1).astype(np.uint8)
        shades = (scores - self.low) * ((SHADES - 1) / (self.high - self.low))
        return table[shades.clip(0, SHADES - 1).astype(np.uint8)]


def write_overlay(path: Path, image: Source, mask: Mask, found: Inspection, model: DefectModel) -> None:
    """A PNG of the image's own size, unless that is huge."""
    picture = grey_picture(load_sample(image, mask, model.layout.forms[0]), MAX_OVERLAY_SIDE)
    with whole_file(path) as file:
        heat_map(picture, found, ColourScale.of(model)).save(file, "PNG", compress_level=2)


def grey_picture(sample: Sample, longest: int) -> Image.Image:
    """In grey, so that every colour on it is a score. What lies outside the mask is dark."""
    stride = max(1, max(sample.shape) // (2 * longest))
    planes, mask = sample.crop(np.s_[::stride, ::stride])
    grey = displayable(np.dstack(planes).mean(axis=2))
    if mask is not None:
        grey = np.where(mask, grey, (grey * OUTSIDE_BRIGHTNESS).astype(np.uint8))
    picture = Image.fromarray(grey)
    picture.thumbnail((longest, longest))
    return picture.convert("RGB")


def heat_map(picture: Image.Image, inspection: Inspection, scale: ColourScale) -> Image.Image:
    """The picture with the map over it, and a frame around each defect."""
    found, boxes = inspection.map, inspection.boxes or []
    assert found is not None
    colours = scale.colours(found.pixels((picture.height, picture.width)))
    colours[..., 3] *= np.asarray(Image.fromarray(found.areas > 0).resize(picture.size, Image.Resampling.NEAREST))
    heat, drawn = Image.fromarray(colours), picture.copy()
    drawn.paste(heat, mask=heat)
    zoom, line = np.divide(picture.size, found.grid.image_shape[::-1]), max(1, max(picture.size) // 500)
    for box in boxes:
        first, last = zoom * (box.x, box.y), zoom * (box.x + box.width, box.y + box.height)
        for gap, colour in ((2 * line, "black"), (line, "white")):  # one of the two shows on any surface
            ImageDraw.Draw(drawn).rectangle([*(first - gap), *(last + gap - 1)], outline=colour, width=line)
    return drawn
