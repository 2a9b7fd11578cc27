"""``texframe predict``."""

import json as json_module
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import texframe
from texframe.cli import options as o
from texframe.cli.datasets import announce, read_dataset
from texframe.cli.outputs import check_outputs, check_suffix
from texframe.cli.terminal import note, with_flags, working
from texframe.core.errors import InputError
from texframe.reports.text import printable
from texframe.runtime.files import write_csv

COLUMNS = ("path", "label", "score", "runner_up", "runner_up_score", "unknown", "nearest", "error")


def predict(
    context: typer.Context,
    model: o.ModelFile,
    images: Annotated[list[Path], typer.Argument(help="Image files, folders or lists.", metavar="IMAGES...")],
    reject: o.Reject = None,
    path_column: o.PathColumn = None,
    label_column: o.LabelColumn = None,
    masks: Annotated[
        bool | None, typer.Option("--masks/--no-masks", help="A model that was fitted with masks needs one of these.")
    ] = None,
    output: o.Csv = None,
    json: o.Json = False,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Label images with a saved model.

    An image that cannot be read gets a row with its error, and the exit status is 2.
    """
    check_suffix(output, ".csv")
    check_outputs(output, inputs=[model, *images])
    if output and json:
        raise InputError("give --json or --output, not both")
    fitted, (paths, listed), failed = texframe.load_model(model), _gather(context, images), []
    if fitted.needs_masks and masks is not False and not any(listed):
        raise InputError(
            f"{model} was fitted with masks; give --masks or a list's mask column, or --no-masks to go without"
        )
    if reject is not None:
        fitted.novelty.threshold(reject)  # a bad rate fails before any output

    def rows() -> Iterator[dict[str, Any]]:
        for prediction in fitted.predictions(paths, masks=False if masks is False else listed, reject=reject):
            if prediction.error:
                failed.append(f"{prediction.path}: {prediction.error}")
            row = prediction._asdict()
            yield {column: row[column] for column in COLUMNS}

    with working(jobs, scheduler):
        if output:
            write_csv(output, COLUMNS, (row.values() for row in rows()))
        elif json:
            _print_list(rows())
        else:
            _print_lines(rows(), max(len(printable(label)) for label in [*fitted.classes_, "Runner-up"]))
    if failed:
        raise InputError(f"{len(failed)} of {len(paths)} images could not be classified, such as {failed[0]}")
    if output:
        note(f"wrote {len(paths):,} predictions to {output}")


def _gather(context: typer.Context, places: list[Path]) -> tuple[list[str], list[Any]]:
    from texframe.data.layouts.listing import TABLE_SUFFIXES

    paths: list[str] = []
    masks: list[Any] = []
    for place in places:
        if place.is_dir() or place.suffix.lower() in TABLE_SUFFIXES:
            dataset = read_dataset(context, place, labelled=False)
            announce(dataset)
            paths += dataset.paths
            masks += dataset.masks or ()
        else:
            paths.append(str(place))
        masks += [None] * (len(paths) - len(masks))
    return paths, masks


def _print_list(rows: Iterable[dict[str, Any]]) -> None:
    for position, row in enumerate(rows):
        print("," if position else "[", json_module.dumps(row), sep="")
    print("]", flush=True)


def _print_lines(rows: Iterable[dict[str, Any]], width: int) -> None:
    """Line by line, since a table would have to wait for the last image."""
    print(f"{'Label':{width}}  Score  {'Runner-up':{width}}  Path")
    for row in rows:
        label = "(error)" if row["error"] else "(unknown)" if row["unknown"] else printable(row["label"])
        second = row["nearest"] if row["unknown"] else row["runner_up"]
        score = "" if row["score"] is None else f"{row['score']:.3f}"
        why = f": {with_flags(row['error'])}" if row["error"] else ""
        second, path = printable("" if second is None else second), printable(row["path"] + why)
        print(f"{label:{width}}  {score:5}  {second:{width}}  {path}")
    sys.stdout.flush()  # here, where a closed pipe ends the command quietly
