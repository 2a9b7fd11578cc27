"""Draws common kinds of flaw on a good image."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # ndimage is loaded on first use
from PIL import Image, ImageDraw

from texframe.data.samples import Sample
from texframe.features.tiles import cut_into_tiles

ZONES = 2  # along each side
FLAWS_AN_IMAGE = ZONES**2  # one in each zone
FINE = 3  # outlines are drawn so much larger, to smooth their edges
CORNERS = 9
NEVER_FINER = 0.7  # pixels, for a blur or a line

Generator = np.random.Generator
Outline = Callable[[ImageDraw.ImageDraw, np.ndarray, float, Generator], None]
Fill = Callable[[np.ndarray, tuple[float, float], float, Generator], np.ndarray]


def _blob(least: float, most: float) -> Outline:
    def draw(pen: ImageDraw.ImageDraw, centre: np.ndarray, side: float, rng: Generator) -> None:
        radii = side * rng.uniform(least, most) * rng.uniform(0.6, 1.3, CORNERS)
        corners = radii * np.exp(2j * np.pi * np.arange(CORNERS) / CORNERS)
        pen.polygon((centre + np.c_[corners.real, corners.imag]).ravel().tolist(), 255)

    return draw


def _line(pen: ImageDraw.ImageDraw, centre: np.ndarray, side: float, rng: Generator) -> None:
    angles = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.3, CORNERS).cumsum()
    path = (side * rng.uniform(0.013, 0.033) * np.c_[np.cos(angles), np.sin(angles)]).cumsum(axis=0)
    width = max(side * rng.uniform(0.004, 0.009), NEVER_FINER * FINE)
    pen.line((centre + path - path[CORNERS // 2]).ravel().tolist(), 255, round(width))


def _darker(least: float, most: float) -> Fill:
    return lambda values, levels, side, rng: values + rng.uniform(least, most) * (levels[0] - values)


def _lighter(least: float, most: float) -> Fill:
    return lambda values, levels, side, rng: values + rng.uniform(least, most) * (levels[1] - values)


def _smoother(values: np.ndarray, levels: tuple[float, float], side: float, rng: Generator) -> np.ndarray:
    return scipy.ndimage.gaussian_filter(values, max(side * rng.uniform(0.006, 0.012), NEVER_FINER))


def _rougher(values: np.ndarray, levels: tuple[float, float], side: float, rng: Generator) -> np.ndarray:
    grain = scipy.ndimage.gaussian_filter(rng.standard_normal(values.shape), side * rng.uniform(0.002, 0.006))
    return _smoother(values, levels, side, rng) + grain / grain.std() * values.std() * rng.uniform(0.5, 1.2)


class Kind(NamedTuple):
    """Its lengths are shares of the image's side."""

    outline: Outline
    fill: Fill
    softness: float  # of its edge


_spot, _chip, _patch = _blob(0.01, 0.023), _blob(0.03, 0.07), _blob(0.06, 0.16)
KINDS = {
    "dark spot": Kind(_spot, _darker(0.4, 0.8), 0.002),
    "light spot": Kind(_spot, _lighter(0.25, 0.7), 0.002),
    "crack": Kind(_line, _darker(0.35, 0.8), 0.002),
    "scratch": Kind(_line, _lighter(0.25, 0.7), 0.002),
    "chip": Kind(_chip, _darker(0.4, 0.8), 0.002),
    "dark stain": Kind(_patch, _darker(0.2, 0.4), 0.01),
    "light stain": Kind(_patch, _lighter(0.12, 0.3), 0.01),
    "worn patch": Kind(_patch, _smoother, 0.007),
    "rough patch": Kind(_patch, _rougher, 0.007),
}


class Flaw(NamedTuple):
    kind: int  # its place in KINDS
    opacity: np.ndarray  # for each pixel, from 0 to 1


def draw_flaws(samples: Sequence[Sample], first_kind: int, rng: Generator) -> tuple[list[Sample], list[Flaw]]:
    """Copies of an image's forms, with the same few flaws inside the mask. Their kinds follow each other in turn."""
    shape, mask, kinds = samples[0].shape, samples[0].mask, list(KINDS.values())
    side, inside = math.sqrt(math.prod(shape)), np.ones(shape, bool) if mask is None else mask
    zones, flaws = cut_into_tiles(shape, *(-(-length // ZONES) for length in shape)), []
    for turn, zone in enumerate(zones[at] for at in rng.permutation(len(zones))):
        if len(places := np.argwhere(inside[zone.area])):
            row, column = rng.choice(places)
            kind, outline = (first_kind + turn) % len(kinds), Image.new("L", (shape[1] * FINE, shape[0] * FINE))
            centre = np.array([zone.left + column + 0.5, zone.top + row + 0.5])
            kinds[kind].outline(ImageDraw.Draw(outline), centre * FINE, side * FINE, rng)
            opacity = np.asarray(outline.reduce(FINE)) / 255
            flaws.append(Flaw(kind, scipy.ndimage.gaussian_filter(opacity, side * kinds[kind].softness) * inside))
    seed = rng.integers(2**32)

    def painted(plane: np.ndarray) -> np.ndarray:
        same_for_all = np.random.default_rng(seed)
        levels = (0, 255) if plane.dtype == np.uint8 else (float(plane[inside].min()), float(plane[inside].max()))
        values = np.where(inside, plane, plane[inside].mean(dtype=np.float64)).astype(np.float64)
        for kind, opacity in flaws:
            values += opacity * (kinds[kind].fill(values, levels, side, same_for_all) - values)
        values = values.clip(*levels)
        return (values if plane.dtype.kind == "f" else values.round()).astype(plane.dtype)

    return [Sample(list(map(painted, sample.planes)), sample.mask) for sample in samples], flaws
