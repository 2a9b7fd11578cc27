"""``texframe segment``."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import texframe
from texframe.cli import options as o
from texframe.cli.datasets import gather_images
from texframe.cli.models import open_classifier
from texframe.cli.outputs import check_outputs, check_suffix, stems_in
from texframe.cli.terminal import note, print_json, show, working
from texframe.core.errors import ImageError, InputError, unknown
from texframe.reports.text import TextTable, display_order
from texframe.runtime.files import whole_file

if TYPE_CHECKING:
    from texframe.models.segmentation import Segmentation

FORMATS = ("png", "tif", "tiff")


def segment(
    context: typer.Context,
    model: o.ModelFile,
    images: Annotated[list[Path], typer.Argument(help="Large images, folders or lists.", metavar="IMAGES...")],
    output: Annotated[
        Path,
        o.option(
            o.OUTPUT,
            "An indexed PNG or TIFF whose values are positions in the model's classes; for several images, a folder.",
            "--output",
            "-o",
        ),
    ],
    format: Annotated[
        str | None,
        o.option(o.OUTPUT, "Of the maps in a folder; by default tif for a TIFF, else png.", metavar="png|tif"),
    ] = None,
    window: Annotated[
        int | None, typer.Option(help="Its side in pixels; by default that of the training images or parts.")
    ] = None,
    step: Annotated[
        int | None, typer.Option(help="Pixels between windows; by default a sixteenth of the window.")
    ] = None,
    reject: o.Reject = None,
    mask: Annotated[Path | None, typer.Option(help="An image that is black where nothing is to be classified.")] = None,
    masks: o.Masks = False,
    overlay: Annotated[
        Path | None,
        o.option(o.OUTPUT, "Also draw the map over the image, with a legend: a PNG, or a folder for several."),
    ] = None,
    json: o.Json = False,
    jobs: o.Jobs = None,
) -> None:
    """Map the textures of large images with a sliding window.

    Among several, an image that cannot be read stops nothing, and makes the exit status 2.
    """
    from texframe.data.reading import image_suffixes
    from texframe.reports.map_files import check_classes, write_map

    dataset = gather_images(context, images)
    paths, own_masks = [*map(Path, dataset.paths)], [mask or each for each in dataset.masks or ()]
    is_single = paths == images[:1] and not output.is_dir()
    if is_single:
        check_suffix(output, *(f".{each}" for each in FORMATS))
        check_suffix(overlay, ".png")
        maps, overlays = [output], [overlay]
    elif output.suffix.lower() in image_suffixes() and not output.is_dir():
        raise InputError(f"--output must be a folder for the maps of {len(paths):,} images, not {output}")
    else:
        maps, overlays = _output_paths(paths, images, output, format, overlay)
    fitted = open_classifier(model)
    for path in maps:
        check_classes(path, len(fitted.classes_))
    if not is_single:
        for path in filter(None, maps + overlays):
            path.parent.mkdir(parents=True, exist_ok=True)
    check_outputs(*maps, *overlays, inputs=[model, mask, *images, *dataset.files()])
    rows: list[dict[str, Any]] = []
    failed = []
    for image, own_mask, map_path, overlay_path in zip(paths, own_masks, maps, overlays, strict=True):
        try:
            with working(jobs):
                found = texframe.segment(fitted, image, window=window, step=step, reject=reject, mask=own_mask)
            write_map(map_path, found, image)
        except ImageError as error:
            if is_single:
                raise
            note(str(error), "Error")
            failed.append(image)
            rows.append({"path": str(image), "error": str(error)})
            continue
        if overlay_path:
            _write_overlay(overlay_path, image, found, fitted.pipeline.bands)
        *shares, unfamiliar = found.shares.tolist()
        row = {"classes": found.classes, "shares": shares, "unknown": unfamiliar, "window": found.window}
        rows.append({"path": str(image), "map": str(map_path), **row, "error": None})
        if not json:
            show(_areas(found, "" if is_single else str(image)))
    if json:
        print_json(rows[0] if is_single else rows)
    if failed:
        raise InputError(f"{len(failed)} of {len(paths)} images could not be mapped")


def _output_paths(
    paths: list[Path], places: list[Path], folder: Path, format: str | None, overlays: Path | None
) -> tuple[list[Path], list[Any]]:
    """Where each image's map and overlay go."""
    from texframe.reports.map_files import TIFF_SUFFIXES

    if format not in (None, *FORMATS):
        raise unknown("format", format, FORMATS)
    stems = stems_in([folder, overlays], paths, places)
    formats = [format or ("tif" if path.suffix.lower() in TIFF_SUFFIXES else "png") for path in paths]
    ending = "_overlay.png" if overlays and overlays.resolve() == folder.resolve() else ".png"
    maps = [folder / f"{stem}.{suffix}" for stem, suffix in zip(stems, formats, strict=True)]
    return maps, [overlays and overlays / f"{stem}{ending}" for stem in stems]


def _write_overlay(path: Path, image: Path, found: Segmentation, bands: int) -> None:
    from texframe.data.samples import load_sample
    from texframe.reports import drawings, style

    with style.styled(), whole_file(path) as file:
        plane = load_sample(image, form="grey" if bands in (1, 3) else bands).planes[0]
        file.write(style.rendered(drawings.overlay(plane, found), "png"))


def _areas(found: Segmentation, title: str) -> TextTable:
    names, order = [*found.classes, "(unknown)"], [*display_order(found.classes), len(found.classes)]
    rows = [[str(at), str(names[at]), f"{100 * found.shares[at]:.1f}"] for at in order if found.shares[at]]
    return TextTable(
        title, ["Index", "Class", "Area %"], rows, 2, f"Window: {found.window[1]}×{found.window[0]} pixels."
    )
