"""``texframe defects learn``."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import texframe
from texframe.cli import options as o
from texframe.cli.datasets import announce, read_dataset, with_test_images
from texframe.cli.defects import shared
from texframe.cli.image_rows import csv_cells
from texframe.cli.outputs import check_outputs
from texframe.cli.study_outputs import StudyOutputs
from texframe.cli.terminal import note, print_json, show, tell, working
from texframe.core.errors import InputError
from texframe.runtime.files import write_csv

DATA_HELP = "A folder of good images, MVTec AD's layout, or a list in CSV or .xlsx."
OPERATOR_HELP = "What describes a cell, as name:key=value. By default a pretrained network, which needs an extra."


def learn(
    context: typer.Context,
    data: Annotated[Path, typer.Argument(help=DATA_HELP, metavar="DATA")],
    operator: Annotated[
        str | None, o.option(o.RECIPE, OPERATOR_HELP, metavar="SPEC", autocompletion=o.completer("operator"))
    ] = None,
    colour: Annotated[str, o.choice("colour")] = "grey",
    false_alarms: Annotated[float, o.option(o.RECIPE, shared.RATE_HELP, metavar="RATE")] = 0.05,
    min_area: Annotated[int, o.option(o.RECIPE, shared.MIN_AREA_HELP, metavar="PIXELS", min=0)] = 0,
    good: Annotated[
        list[str] | None, o.option(o.EVALUATION, "A label of good images, if not good; repeatable.", metavar="LABEL")
    ] = None,
    test: Annotated[Path | None, o.option(o.EVALUATION, "Learn from DATA, and test on these labelled images.")] = None,
    pattern: o.Pattern = None,
    path_column: o.PathColumn = None,
    label_column: o.LabelColumn = None,
    group: o.Group = None,
    masks: o.Masks = False,
    mask: shared.OneMask = None,
    duplicates: o.Duplicates = "near",
    seed: o.Seed = 0,
    skip_bad: o.SkipBad = False,
    save: Annotated[Path | None, o.option(o.OUTPUT, "Save the model, for `texframe defects find`.")] = None,
    output: Annotated[
        Path | None, o.option(o.OUTPUT, "Write each test image's row to a CSV file.", "--output", "-o")
    ] = None,
    report: o.Report = None,
    json: o.Json = False,
    jobs: o.Jobs = None,
) -> None:
    """Learn what good images look like, and set a threshold for defects.

    Where DATA has a test side, it is scored: the label good is good, and any other is a kind of defect.
    """
    from texframe.evaluation.defects import evaluate_defects
    from texframe.models.defects.learning import defect_layout, learn_defects
    from texframe.models.defects.model import check_settings
    from texframe.models.defects.sides import choose_sides, good_labels
    from texframe.models.folds import seed_of
    from texframe.reports import defect_tables

    outputs = StudyOutputs.checked(context)
    check_outputs(save, output, report, inputs=[mask])
    check_settings(false_alarms, min_area)
    dataset = with_test_images(context, _read(context, data), _read)
    dataset = shared.with_one_mask(dataset, mask)
    labels = good_labels(dataset, good or ())
    announce(dataset)
    with working(jobs):
        layout = defect_layout(dataset.subset(dataset.trainable).images, operator, colour, None)
        sides = choose_sides(dataset, labels, duplicates, skip_bad=skip_bad)  # type: ignore[arg-type]
        if output and not len(sides.test):
            raise InputError(f"--output lists the test images, but {data} has none; use `texframe defects find`")
        tell(sides.notes)
        model, unusable = learn_defects(sides.good, layout, false_alarms, min_area, seed_of(seed), skip_bad=skip_bad)
        if save:  # before the test, so that nothing there can lose it
            texframe.save_model(model, save)
        result = evaluate_defects(model, sides, skip_bad=skip_bad)
    result.skipped = sides.skipped + unusable + result.skipped
    notes = [*(f"skipped {error}" for error in result.skipped), *model.rate_notes(), *result.notes]
    tell(notes)
    spec = texframe.get_registry().label("operator", layout.operator)
    if json:
        print_json(
            {"data": dataset.name, "operator": spec, "seed": seed} | result.to_dict() | {"notes": sides.notes + notes}
        )
    else:
        show(defect_tables.summary(result, spec), defect_tables.by_kind(result))
    if output:
        rows = (csv_cells(shared.row_of(each.found) | {"label": each.label}) for each in result.tested)
        write_csv(output, [*shared.COLUMNS, "true_label"], rows)
    if report:
        from texframe.reports.defect_sections import of_defects

        outputs.write_page(
            f"Defects in {dataset.name}", dataset.notes + sides.notes + notes, lambda: of_defects(result, spec)
        )
    if save:
        note(f"saved the model to {save}")
    elif not result.tested:
        note("there is no test side to score, and the model is kept only with --save")


def _read(context: typer.Context, path: Path) -> texframe.Dataset:
    """With its labels if it has any. Labels that are unclear are refused, or bad images could be learned as good."""
    from texframe.data.layouts.columns import ColumnChoice
    from texframe.data.layouts.folder_roles import AmbiguousLayout
    from texframe.data.layouts.mvtec import as_good_folder, with_ground_truth

    try:
        dataset = read_dataset(context, path)
    except InputError as error:
        if isinstance(error, AmbiguousLayout):
            raise
        dataset = read_dataset(context, path, labelled=False)
        if any(dataset.labels) or dataset.origin.left_out:
            raise
    if dataset.regions is not None:
        raise InputError(f"{path} lists painted regions, which are for `texframe run`")
    if path.is_dir():
        dataset = with_ground_truth(as_good_folder(dataset, path), path)
    return replace(dataset, groups=None) if ColumnChoice(group=context.params["group"]).wants_no_groups else dataset
