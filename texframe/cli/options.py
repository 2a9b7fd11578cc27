"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from texframe.hookspecs import KINDS

RECIPE, EVALUATION, OUTPUT, WORK = "Recipe", "Data and evaluation", "Output", "Resources"
CHOICES = {
    "recipe": "A named recipe, whose parts the other options replace. By default patterns; with --operator, plain.",
    "operator": "What describes an image, as name:key=value; join several with +. See `texframe plugins`.",
    "splitter": "Splits each image into parts, such as local:n=9; or none.",
    "strategy": "How parts are used: mean, is, isr, es, ts, tsr or concat.",
    "selector": "Keeps some features, such as ga:features=40%; or none.",
    "classifier": "Such as svm, svm:C=10 or lda.",
    "norm": "hellinger, l2, l1 or none.",
    "colour": "grey, channels or opponent.",
    "copies": "Also train on rescaled and turned copies, such as 0.75x,1.33x,22.5deg; or none.",
}


def completer(*kinds: str) -> Callable[[str], list[str]]:
    def complete(incomplete: str) -> list[str]:
        from texframe.core.discovery import get_registry

        joined, plus, last = incomplete.rpartition("+")
        return [joined + plus + name for kind in kinds for name in get_registry().names(kind) if name.startswith(last)]

    return complete


def choice(name: str) -> Any:
    flags = [f"--{name}", *["--color"] * (name == "colour")]
    completion = completer(name) if name in KINDS else None
    return typer.Option(
        *flags,
        help=CHOICES[name],
        metavar="NAME" if name == "recipe" else "SPEC" if completion else "TEXT",
        autocompletion=completion,
        rich_help_panel=RECIPE,
    )


def option(panel: str, help: str, *flags: str, **settings: Any) -> Any:
    return typer.Option(*flags, help=help, rich_help_panel=panel, **settings)


DATA_HELP = "A folder of class folders, a flat folder (with --pattern), an Outex suite, or a list in CSV or .xlsx."
Data = Annotated[Path, typer.Argument(help=DATA_HELP, metavar="DATA")]
OptionalData = Annotated[
    Path | None, typer.Argument(help=f"{DATA_HELP} By default, synthetic textures.", metavar="[DATA]")
]
ModelFile = Annotated[Path, typer.Argument(help="A file from `texframe run --save`.", metavar="MODEL")]
Test = Annotated[Path | None, option(EVALUATION, "Train on all of DATA and test on these images.")]
Problem = Annotated[str | None, option(EVALUATION, "One problem of an Outex suite; by default all, pooled.")]
Pattern = Annotated[
    str | None, option(EVALUATION, "A regular expression whose brackets find the label in each file's name or path.")
]
PathColumn = Annotated[str | None, option(EVALUATION, "The column of a list that names the images.", metavar="COLUMN")]
LabelColumn = Annotated[str | None, option(EVALUATION, "The column of a list that holds the labels.", metavar="COLUMN")]
Group = Annotated[
    str | None,
    option(
        EVALUATION,
        "The column whose images stay together, or none. By default one named like patient, or else subfolders.",
        metavar="COLUMN|none",
    ),
]
Masks = Annotated[bool, option(EVALUATION, "Use the masks that are found beside the images.", "--masks")]
Duplicates = Annotated[
    str,
    option(
        EVALUATION,
        "Keep together all images of one piece of surface; or only identical ones, as published protocols do.",
        metavar="near|exact",
    ),
]
Window = Annotated[
    int | None, option(EVALUATION, "The side of the windows on painted regions; by default 48 to 96 pixels.", min=4)
]
TrainPerClass = Annotated[int | None, option(EVALUATION, "Train on this many random images of each class.", min=1)]
Repeats = Annotated[int, option(EVALUATION, "How many times to draw.", min=1)]
Folds = Annotated[int | None, option(EVALUATION, "Cross-validation folds; 5 by default.", min=2)]
Seed = Annotated[int, option(EVALUATION, "The same seed gives the same result.", min=0)]
SkipBad = Annotated[bool, option(EVALUATION, "Go on without images that cannot be used.", "--skip-bad")]
Reject = Annotated[
    float | None,
    typer.Option(
        help="Mark the unfamiliar as unknown, at about this rate of false alarms, such as 0.05.", metavar="RATE"
    ),
]
Jobs = Annotated[int | None, option(WORK, "Threads; all cores by default.")]
Scheduler = Annotated[
    str | None, option(WORK, "Work on this Dask cluster, such as tcp://127.0.0.1:8786.", metavar="ADDRESS")
]
Json = Annotated[bool, option(OUTPUT, "Print JSON.", "--json")]
Csv = Annotated[Path | None, option(OUTPUT, "Write the rows to this CSV file.", "--output", "-o")]
Report = Annotated[Path | None, option(OUTPUT, "Write a self-contained HTML page.")]
Figures = Annotated[Path | None, option(OUTPUT, "Save the report's figures in this folder, as PDF and PNG.")]
