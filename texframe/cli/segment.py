"""``texframe segment``."""

from pathlib import Path
from typing import Annotated

import typer

import texframe
from texframe.cli import options as o
from texframe.cli.outputs import check_outputs, check_suffix
from texframe.cli.terminal import print_json, show, working
from texframe.core.errors import InputError
from texframe.reports.text import TextTable, display_order
from texframe.runtime.files import whole_file

MAX_CLASSES = 254


def segment(
    model: o.ModelFile,
    image: Annotated[Path, typer.Argument(help="A large image.", metavar="IMAGE")],
    output: Annotated[
        Path, o.option(o.OUTPUT, "An indexed PNG whose values are positions in the model's classes.", "--output", "-o")
    ],
    window: Annotated[
        int | None, typer.Option(help="Its side in pixels; by default that of the training images or parts.")
    ] = None,
    step: Annotated[
        int | None, typer.Option(help="Pixels between windows; by default a sixteenth of the window.")
    ] = None,
    reject: o.Reject = None,
    mask: Annotated[Path | None, typer.Option(help="An image that is black where nothing is to be classified.")] = None,
    overlay: Annotated[
        Path | None, o.option(o.OUTPUT, "Also draw the map over the image, with a legend, as a PNG.")
    ] = None,
    json: o.Json = False,
    jobs: o.Jobs = None,
) -> None:
    """Map the textures of a large image with a sliding window."""
    from PIL import Image

    from texframe.data.samples import load_sample
    from texframe.reports.palette import map_colours

    for path in (output, overlay):
        check_suffix(path, ".png")
    check_outputs(output, overlay, inputs=[model, image, mask])
    fitted = texframe.load_model(model)
    if len(fitted.classes_) > MAX_CLASSES:
        raise InputError(
            f"an indexed PNG holds {MAX_CLASSES} classes, not {len(fitted.classes_)}; use texframe.segment in Python"
        )
    with working(jobs):
        found = texframe.segment(fitted, image, window=window, step=step, reject=reject, mask=mask)
    indexed = Image.fromarray(found.labels)
    indexed.putpalette(map_colours(len(found.classes)).tobytes())
    with whole_file(output) as file:
        indexed.save(file, "PNG", compress_level=3)
    if overlay:
        from texframe.reports import drawings, style

        with style.styled(), whole_file(overlay) as file:
            plane = load_sample(
                image, form="grey" if fitted.pipeline.bands in (1, 3) else fitted.pipeline.bands
            ).planes[0]
            file.write(style.rendered(drawings.overlay(plane, found), "png"))
    *shares, unknown = found.shares.tolist()
    if json:
        print_json({"classes": found.classes, "shares": shares, "unknown": unknown, "window": found.window})
    else:
        names = [*found.classes, "(unknown)"]
        areas = [(index, (names[index], found.shares[index])) for index in [*display_order(found.classes), len(shares)]]
        rows = [[str(index), str(name), f"{100 * share:.1f}"] for index, (name, share) in areas if share]
        show(
            TextTable("", ["Index", "Class", "Area %"], rows, 2, f"Window: {found.window[1]}×{found.window[0]} pixels.")
        )
