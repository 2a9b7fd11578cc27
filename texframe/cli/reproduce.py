"""``texframe reproduce``."""

from dataclasses import replace
from typing import Annotated, Any

import typer

import texframe
from texframe.cli import options as o
from texframe.cli.datasets import open_study_data
from texframe.cli.study_outputs import StudyOutputs, journal_folder
from texframe.cli.terminal import note, print_json, show, tell, working

DESIGN = "Design (each repeatable)"
EXACT_NOTE = "as in the paper, images are taken as they come: only identical ones share a fold (`duplicates=exact`)"

app = typer.Typer(help="Repeat a paper's experiments. An interrupted one resumes.", no_args_is_help=True)


@app.command()
def ga_mdlbp(
    context: typer.Context,
    data: o.Data,
    quick: Annotated[bool, typer.Option("--quick", help="Use the default GA, and nine points on the curve.")] = False,
    problem: o.Problem = None,
    pattern: o.Pattern = None,
    path_column: o.PathColumn = None,
    label_column: o.LabelColumn = None,
    group: o.Group = None,
    masks: o.Masks = False,
    seed: o.Seed = 0,
    skip_bad: o.SkipBad = False,
    output: o.Csv = None,
    report: o.Report = None,
    figures: o.Figures = None,
    json: o.Json = False,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Doshi and Schaefer: MD-LBP with genetic feature selection."""
    from texframe.papers.ga_mdlbp import tables
    from texframe.papers.ga_mdlbp.study import reproduce

    outputs, protocol = StudyOutputs.checked(context), texframe.Protocol(seed=seed, duplicates="exact")
    dataset = open_study_data(context, protocol, EXACT_NOTE)
    with working(jobs, scheduler):
        found = reproduce(dataset, protocol, quick=quick, skip_bad=skip_bad, journal=journal_folder())
    tell(found.study.notes)
    rows = found.rows()
    if json:
        print_json({**rows, "common_bins": found.common_bins})
    else:
        show(tables.paper_table(found), tables.feature_curve(found))
    outputs.write_rows([row | {"series": series} for series in rows for row in rows[series]], "series", "published")
    if outputs.wants_page:
        from texframe.papers.ga_mdlbp.page import sections

        outputs.write_page("MD-LBP with genetic selection", dataset.notes + found.study.notes, lambda: sections(found))
    found.study.finish()


@app.command()
def large_images(
    context: typer.Context,
    data: o.Data,
    full: Annotated[
        bool, typer.Option("--full", help="Start from the paper's whole design, which takes hours or days.")
    ] = False,
    operator: Annotated[
        list[str] | None, o.option(DESIGN, "By default mrlbp and ltp.", autocompletion=o.completer("operator"))
    ] = None,
    splitter: Annotated[
        list[str] | None, o.option(DESIGN, "A splitter that takes n; by default local and periodic.")
    ] = None,
    strategy: Annotated[list[str] | None, o.option(DESIGN, "By default is, isr, es, ts and tsr.")] = None,
    cost: Annotated[list[str] | None, o.option(DESIGN, "LIBLINEAR's C, or tuned; by default 1 and tuned.")] = None,
    parts: Annotated[
        list[int] | None, o.option(DESIGN, "By default 4, 9 and 25; in full, every square to 100.", "--parts", "-n")
    ] = None,
    train_per_class: Annotated[
        list[int] | None, o.option(DESIGN, "By default 5 and 20; in full, 5, 10, 20 and 40.", min=1)
    ] = None,
    repeats: Annotated[int | None, o.option(o.EVALUATION, "Draws; by default 2, and in full 32.", min=1)] = None,
    pattern: o.Pattern = None,
    path_column: o.PathColumn = None,
    label_column: o.LabelColumn = None,
    group: o.Group = None,
    masks: o.Masks = False,
    seed: o.Seed = 0,
    skip_bad: o.SkipBad = False,
    output: o.Csv = None,
    report: o.Report = None,
    figures: o.Figures = None,
    json: o.Json = False,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Gadermayr and Uhl: splitting large images into parts."""
    from texframe.papers.large_images import tables
    from texframe.papers.large_images.study import BRIEF, Design, pipelines_for, reproduce

    outputs = StudyOutputs.checked(context)
    dataset = open_study_data(context, texframe.Protocol(seed=seed, duplicates="exact"), EXACT_NOTE)
    axes = {
        "operators": operator,
        "splitters": splitter,
        "strategies": strategy,
        "costs": cost,
        "parts": parts,
        "sizes": train_per_class,
    }
    design = Design() if full else BRIEF
    given: dict[str, Any] = {axis: list(dict.fromkeys(values)) for axis, values in axes.items() if values}
    design = replace(design, repeats=repeats or design.repeats, **given)
    pipeline_of = pipelines_for(design)
    note(design.workload(list(dict.fromkeys(pipeline_of.values())), dataset))
    with working(jobs, scheduler):
        curves = reproduce(
            dataset, design, pipeline_of, seed=seed, skip_bad=skip_bad, journal=journal_folder(), on_start=tell
        )
    rows = curves.rows()
    if json:
        print_json(rows)
    else:
        show(*tables.curve_tables(curves))
    outputs.write_rows(rows)
    if outputs.wants_page:
        from texframe.papers.large_images.page import sections

        outputs.write_page(
            f"Splitting the images of {dataset.name}", dataset.notes + curves.study.notes, lambda: sections(curves)
        )
    curves.study.finish()
