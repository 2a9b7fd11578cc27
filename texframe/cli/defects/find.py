"""``texframe defects find``."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import texframe
from texframe.cli import options as o
from texframe.cli.datasets import gather_images
from texframe.cli.defects import shared
from texframe.cli.image_rows import ImageRows, Row
from texframe.cli.models import open_defect_model
from texframe.cli.outputs import check_outputs, protect_inputs, stems_in
from texframe.cli.terminal import note, tell, with_flags, working
from texframe.core.errors import InputError
from texframe.core.wording import counted
from texframe.reports.text import printable

SHOWN_BOXES = 3


def find(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(help="A file from `texframe defects learn --save`.", metavar="MODEL")],
    images: Annotated[list[Path], typer.Argument(help="Image files, folders or lists.", metavar="IMAGES...")],
    false_alarms: Annotated[
        float | None, typer.Option(help=f"{shared.RATE_HELP} By default the model's.", metavar="RATE")
    ] = None,
    min_area: Annotated[
        int | None, typer.Option(help=f"{shared.MIN_AREA_HELP} By default the model's.", metavar="PIXELS", min=0)
    ] = None,
    path_column: o.PathColumn = None,
    masks: Annotated[
        bool | None,
        o.option(o.EVALUATION, "Use the masks beside the images of a folder, or go without.", "--masks/--no-masks"),
    ] = None,
    mask: shared.OneMask = None,
    output: o.Csv = None,
    maps: Annotated[
        Path | None, o.option(o.OUTPUT, "Draw each image's heat map in this folder, as a PNG.", metavar="FOLDER")
    ] = None,
    json: o.Json = False,
    jobs: o.Jobs = None,
) -> None:
    """Give each image a score, a verdict, and a box around each defect.

    An image that cannot be read gets a row with its error and no verdict, and the exit status is 2.
    """
    from texframe.data.sources import as_masks

    written = ImageRows(output, as_json=json, inputs=[model, mask, *images])
    if mask and masks is False:
        raise InputError("give --mask or --no-masks, not both")
    settings = {"false_alarms": false_alarms, "min_area": min_area}
    fitted = replace(open_defect_model(model), **{name: value for name, value in settings.items() if value is not None})  # type: ignore[arg-type]
    dataset = shared.with_one_mask(gather_images(context, images), mask)
    protect_inputs(context, lambda: [str(model), *dataset.files()])
    if masks is not False and (masks or fitted.needs_masks) and not any(dataset.masks or ()):
        cause = "--masks finds masks only in folders" if masks else f"{model} was fitted with masks"
        raise InputError(f"{cause}; give --mask FILE, a folder with --masks, a list's mask column, or --no-masks")
    if masks is False:
        dataset.masks = None
    if maps:  # too slow to import unasked
        from texframe.reports import heat_maps
    files = _plan_maps(maps, dataset, images, [model, mask, output]) if maps else []
    own_masks = as_masks(dataset.masks, len(dataset))
    tell(fitted.rate_notes())
    verdicts = Counter[Any]()

    def rows() -> Iterator[Row]:
        for at, found in enumerate(fitted.inspections(dataset.images, own_masks)):
            verdicts[found.defective] += 1
            if maps and not found.error:
                heat_maps.write_overlay(files[at], dataset.images[at], own_masks[at], found, fitted)
            yield shared.row_of(found) | ({"map": None if found.error else str(files[at])} if maps else {})

    with working(jobs):
        written.write(rows(), [*shared.COLUMNS, *["map"] * bool(maps)], _lines)
    if judged := len(dataset) - len(written.errors):
        note(f"{verdicts[True]:,} of {counted(judged, 'image')} scored over the threshold of {fitted.threshold:.3f}")
        if maps:
            note(f"the heat maps in {maps} are {heat_maps.ColourScale.of(fitted)}")
    written.raise_errors("inspected")


def _plan_maps(folder: Path, dataset: texframe.Dataset, places: list[Path], others: list[Path | None]) -> list[Path]:
    """Each image's file. None may replace an image, a mask, or one of the command's ``others``."""
    paths = list(map(Path, dataset.paths))
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--maps takes a folder, but {folder} is a file")
    if folder.resolve() in {parent.resolve() for parent in {path.parent for path in paths}}:
        raise InputError(f"{folder} holds images to inspect; give the maps a folder of their own")
    files = [folder / f"{stem}.png" for stem in stems_in([folder], paths, places)]
    for parent in {file.parent for file in files}:
        parent.mkdir(parents=True, exist_ok=True)
    check_outputs(*files, inputs=[*others, *dataset.files()])
    return files


def _lines(rows: Iterable[Row]) -> Iterator[str]:
    yield f"{'Verdict':9}  {'Score':>6}  {'Area':>9}  Path"
    for row in rows:
        if row["error"]:
            yield f"{'(error)':28}  {printable(row['path'] + ': ' + with_flags(row['error']))}"
            continue
        verdict, boxes = "defective" if row["defective"] else "good", row["boxes"]
        yield f"{verdict:9}  {row['score']:6.3f}  {row['area']:9,}  {printable(row['path'])}"
        for box in boxes[:SHOWN_BOXES]:
            place = "{width}×{height} at x={x}, y={y}".format_map(box)
            yield f"{'':9}  {box['score']:6.3f}  {box['area']:9,}    {place}"
        if len(boxes) > SHOWN_BOXES:
            yield f"{'':30}  and {len(boxes) - SHOWN_BOXES:,} more"
