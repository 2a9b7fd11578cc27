"""Pictures of patterns, images and texture maps."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib import patches
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from texframe.core.contracts import Circle
from texframe.models.segmentation import Segmentation
from texframe.reports.explanation import TellingPattern
from texframe.reports.palette import map_colours
from texframe.reports.style import COLOURS, short

THUMBNAIL_SIDE = 128
OVERLAY_SIDE = 1400
MAX_LEGEND = 30
KEY = "Light: the sample is at least the centre. Dark: it is below. Dashed ring: any non-uniform pattern."


def displayable(plane: np.ndarray) -> np.ndarray:
    """8 bits, stretched to the range of all but the extreme pixels."""
    values = plane.astype(np.float64)
    finite = values[np.isfinite(values)]
    low, high = np.percentile(finite, [0.5, 99.5]) if finite.size else (0, 1)
    return (255 * np.nan_to_num((values - low) / (high - low or 1)).clip(0, 1)).astype(np.uint8)


def thumbnail(planes: Sequence[np.ndarray]) -> bytes:
    """In colour if there are three bands, else of the first."""
    stride = max(1, max(planes[0].shape) // (4 * THUMBNAIL_SIDE))
    pixels = np.dstack([plane[::stride, ::stride] for plane in planes])
    image, out = Image.fromarray(displayable(pixels if len(planes) == 3 else pixels[..., 0])), io.BytesIO()
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    image.save(out, "JPEG", quality=88)
    return out.getvalue()


def draw_pattern(axes: Axes, circles: Sequence[Circle]) -> None:
    """Concentric rings, evenly spaced whatever their radii. Sample 0 is east, and the others follow anticlockwise."""
    radii = sorted({circle.radius for circle in circles} | {0})
    for radius, shades in circles:
        distance = radii.index(radius) / max(len(radii) - 1, 1)
        style = {"color": COLOURS[1], "linestyle": "--", "linewidth": 1.4} if shades is None else {"color": "#999999"}
        axes.add_patch(patches.Circle((0, 0), distance, fill=False, **style))
        for p, shade in enumerate(shades or ()):
            spot = distance * np.exp(2j * np.pi * p / len(shades or ()))
            size = min(0.1, 2.4 * (distance or 1) / len(shades or ()))
            axes.add_patch(
                patches.Circle((spot.real, spot.imag), size, facecolor=str(float(shade)), edgecolor="black", zorder=3)
            )
    axes.plot([0] * bool(circles), [0] * bool(circles), "+", color="#777777")
    axes.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal")
    axes.axis("off")


def pattern_grid(patterns: dict[str, Sequence[Circle]]) -> Figure:
    columns = min(5, len(patterns))
    rows = -(-len(patterns) // columns)
    figure = Figure(figsize=(1.7 * columns, 1.9 * rows))
    for position, (name, circles) in enumerate(patterns.items(), 1):
        axes = figure.add_subplot(rows, columns, position)
        draw_pattern(axes, circles)
        axes.set_title(_wrapped(name), fontsize=7.5)
    return figure


def telling_patterns(found: Sequence[TellingPattern]) -> Figure:
    has_rings = any(telling.circles for telling in found)
    figure = Figure(figsize=(1.75 * len(found), 4.2 if has_rings else 2.6))
    grid = figure.subplots(2, len(found), squeeze=False, height_ratios=[1 if has_rings else 0.01, 1])
    for (above, below), telling in zip(grid.T, found, strict=True):
        draw_pattern(above, telling.circles)
        above.set_title(_wrapped(telling.name), fontsize=7)
        below.imshow(displayable(telling.sample), cmap="gray", vmin=-40, vmax=295, interpolation="nearest")
        if telling.hits is not None:
            below.imshow(telling.hits[..., None] * np.array([1, 0.25, 0, 1.0]), interpolation="nearest")
        below.set_title(short(telling.label, 20))
        below.axis("off")
    return figure


def overlay(plane: np.ndarray, segmentation: Segmentation) -> Figure:
    stride, colours = -(-max(plane.shape) // OVERLAY_SIDE), map_colours(segmentation.classes)
    blend = (
        0.55 * displayable(plane[::stride, ::stride])[..., None]
        + 0.45 * colours[segmentation.labels[::stride, ::stride]]
    )
    figure = Figure(figsize=(9, np.clip(7 * plane.shape[0] / plane.shape[1], 3, 9)))
    axes = figure.subplots()
    axes.imshow(blend.astype(np.uint8), extent=(0, plane.shape[1], plane.shape[0], 0))
    names, shares = [*segmentation.classes, "(unknown)"], segmentation.shares
    present = [index for index in np.argsort(-shares, kind="stable")[:MAX_LEGEND] if shares[index]]
    handles = [patches.Patch(color=colours[index] / 255) for index in present]
    figure.legend(
        handles, [f"{short(names[index])}  {shares[index]:.1%}" for index in present], loc="outside right upper"
    )
    return figure


def _wrapped(name: str) -> str:
    return "\n".join(short(piece, 26) for piece in name.split("_", 4))
