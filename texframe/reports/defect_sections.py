"""What the report on a defect model holds."""

import io
from itertools import zip_longest
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image
from scipy.ndimage import binary_dilation

from texframe.data.masks import load_truth
from texframe.data.samples import load_sample
from texframe.data.sources import as_masks
from texframe.evaluation.defects import DefectResult, Tested
from texframe.reports import defect_tables, figures
from texframe.reports.heat_maps import ColourScale, grey_picture, heat_map
from texframe.reports.page import Gallery, Plot, Section, Thumbnail
from texframe.reports.style import COLOURS

MAX_THUMBNAILS, THUMBNAIL_SIDE = 12, 240
TRUTH_COLOUR = (0, 230, 120)


def of_defects(result: DefectResult, operator: str) -> list[Section]:
    sections: list[Section] = [defect_tables.summary(result, operator)._replace(title="Result")]
    if result.tested:
        sections.append(defect_tables.by_kind(result))
    if roc := result.roc:
        found, false_alarms = (result.flagged_share(is_defective=side) or 0 for side in (True, False))
        figure = figures.roc_curve(roc, roc.area, found, false_alarms, "defects")
        sections.append(Plot("roc", "ROC curve", figure, "Of whole images. The dot marks the threshold."))
    caption = "The threshold comes from the held-out images alone. The strip below is the heat maps' colour scale."
    sections.append(Plot("scores", "Scores", _scores(result), caption))
    galleries = (
        ("Hits", True, True, "From the clearest of each kind to the faintest."),
        ("Misses", True, False, "From the nearest miss of each kind to the furthest."),
        ("False alarms", False, True, "Good images over the threshold. Some may have flaws that their labels miss."),
    )
    for title, is_defective, is_flagged, caption in galleries:
        if own := [
            each for each in result.tested if (each.is_defective, each.found.defective) == (is_defective, is_flagged)
        ]:
            thumbnails = [_thumbnail(result, each) for each in _varied(own)]
            caption += " The truth is outlined in green." * (is_defective and result.pixel_roc is not None)
            sections.append(Gallery(f"{title} ({len(thumbnails)} of {len(own):,})", thumbnails, caption))
    return sections


def _scores(result: DefectResult) -> Figure:
    """A histogram for each side, over the colour scale."""
    model, scale = result.model, ColourScale.of(result.model)
    sides = {"Good, held out": model.held_out} | {
        name: np.array([each.found.score for each in result.tested if each.is_defective == is_defective])
        for name, is_defective in (("Good, tested", False), ("Defective", True))
    }
    shown = [
        (name, scores, colour)
        for (name, scores), colour in zip(sides.items(), (COLOURS[6], *COLOURS[:2]), strict=True)
        if len(scores)
    ]
    every = np.concatenate([[scale.low, scale.high], *sides.values()])
    edges = np.linspace(every.min(), every.max(), 61)
    figure = Figure(figsize=(7, 1 + 0.9 * len(shown)))
    *rows, strip = figure.subplots(len(shown) + 1, sharex=True, height_ratios=[4] * len(shown) + [1])
    for axes, (name, scores, colour) in zip(rows, shown, strict=True):
        axes.hist(scores, edges, color=colour, label=name)
        axes.axvline(model.threshold, color="black", linestyle="--", label="Threshold" if axes is rows[0] else None)
        axes.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    strip.imshow(
        scale.colours(np.linspace(edges[0], edges[-1], 512))[None], aspect="auto", extent=(*edges[[0, -1]], 0, 1)
    )
    strip.set(xlabel="Score", yticks=[], facecolor="#aaaaaa")
    figure.supylabel("Images", fontsize=9)
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def _varied(tested: list[Tested]) -> list[Tested]:
    """An equal share of each label, spread over its scores from the highest to the lowest."""
    by_label: dict[str, list[Tested]] = {}
    for each in sorted(tested, key=lambda each: -(each.found.score or 0)):
        by_label.setdefault(each.label, []).append(each)
    turns = [each.label for turn in zip_longest(*by_label.values()) for each in turn if each][:MAX_THUMBNAILS]
    return [
        own[at]
        for label, own in by_label.items()
        for at in np.linspace(0, len(own) - 1, turns.count(label)).round().astype(int)
    ]


def _thumbnail(result: DefectResult, tested: Tested) -> Thumbnail:
    test, at, found = result.sides.test, tested.position, tested.found
    sample = load_sample(test.images[at], as_masks(test.masks, len(test))[at], result.model.layout.forms[0])
    picture = grey_picture(sample, THUMBNAIL_SIDE)
    heat = heat_map(picture, found, ColourScale.of(result.model))
    outlined = _outlined(picture, load_truth(as_masks(test.truth, len(test))[at], sample.shape))
    return Thumbnail([_jpeg(outlined), _jpeg(heat)], f"{tested.label}: {found.score:.2f}", [Path(found.path).name])


def _outlined(picture: Image.Image, truth: np.ndarray) -> Image.Image:
    """The line keeps clear of the defect, which it would otherwise hide."""
    shrunk = np.asarray(Image.fromarray(truth.astype(np.float32)).resize(picture.size, Image.Resampling.BOX)) > 0
    around, pixels = binary_dilation(shrunk, iterations=3), np.array(picture)
    pixels[binary_dilation(around) & ~around] = TRUTH_COLOUR
    return Image.fromarray(pixels)


def _jpeg(picture: Image.Image) -> bytes:
    out = io.BytesIO()
    picture.save(out, "JPEG", quality=88, subsampling=0)
    return out.getvalue()
