"""``texframe predict``."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from texframe.cli import options as o
from texframe.cli.datasets import gather_images
from texframe.cli.image_rows import ImageRows, Row
from texframe.cli.models import open_classifier
from texframe.cli.terminal import note, with_flags, working
from texframe.core.errors import InputError
from texframe.data.names import clean_label
from texframe.reports.tally import Tally
from texframe.reports.text import printable

COLUMNS = ("path", "label", "score", "runner_up", "runner_up_score", "unknown", "nearest", "error", "novelty")


def predict(
    context: typer.Context,
    model: o.ModelFile,
    images: Annotated[list[Path], typer.Argument(help="Image files, folders or lists.", metavar="IMAGES...")],
    reject: o.Reject = None,
    sensitivity: Annotated[
        str | None, typer.Option(help="Find about this share of one class, such as crack=0.95.", metavar="CLASS=SHARE")
    ] = None,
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

    Where they have labels, it gives its accuracy too.
    An image that cannot be read gets a row with its error, and the exit status is 2.
    """
    written = ImageRows(output, as_json=json, inputs=[model, *images])
    wanted = None if sensitivity is None else _parse_sensitivity(sensitivity)
    fitted, dataset = open_classifier(model), gather_images(context, images)
    if fitted.needs_masks and masks is not False and not any(dataset.masks or ()):
        raise InputError(
            f"{model} was fitted with masks; give --masks or a list's mask column, or --no-masks to go without"
        )
    predictions = fitted.predictions(
        dataset.images, masks=False if masks is False else dataset.masks, reject=reject, sensitivity=wanted
    )
    classes = fitted.classes_.tolist()
    tally, shares = Tally(classes), {f"p_{label}": label for label in classes}
    has_labels = tally.knows_any(dataset.labels)

    def rows() -> Iterator[Row]:
        for prediction, truth in zip(predictions, dataset.labels, strict=True):
            if has_labels and not prediction.error:
                tally.add(truth, prediction.label)
            row = {column: getattr(prediction, column) for column in COLUMNS}
            row |= {"true_label": truth or None} if has_labels else {}
            yield row | {column: (prediction.probabilities or {}).get(label) for column, label in shares.items()}

    with working(jobs, scheduler):
        written.write(rows(), [*COLUMNS, *["true_label"] * has_labels, *shares], partial(_lines, classes))
    for title, text in tally.lines(next(iter(wanted or [None]))):
        note(text, title)
    written.raise_errors("classified")
    if output:
        note(f"wrote {len(dataset):,} predictions to {output}")


def _parse_sensitivity(text: str) -> dict[str, float]:
    label, _, share = text.rpartition("=")
    with suppress(ValueError):
        if label:
            return {clean_label(label): float(share)}
    raise InputError(f"--sensitivity takes a class and a share, such as crack=0.95, not {text!r}")


def _lines(classes: list[Any], rows: Iterable[Row]) -> Iterator[str]:
    width = max(len(printable(label)) for label in [*classes, "Runner-up", "(unknown)"])
    yield f"{'Label':{width}}  Score  {'Runner-up':{width}}  Novelty  Path"
    for row in rows:
        label = "(error)" if row["error"] else "(unknown)" if row["unknown"] else printable(row["label"])
        second = row["nearest"] if row["unknown"] else row["runner_up"]
        score = "" if row["score"] is None else f"{row['score']:.3f}"
        novelty = "" if row["novelty"] is None else f"{row['novelty']:.2f}"
        why = f": {with_flags(row['error'])}" if row["error"] else ""
        second, path = printable("" if second is None else second), printable(row["path"] + why)
        yield f"{label:{width}}  {score:5}  {second:{width}}  {novelty:>7}  {path}"
