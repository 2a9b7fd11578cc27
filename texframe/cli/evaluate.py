"""``texframe run`` and ``texframe compare``."""

from __future__ import annotations

from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

import texframe
from texframe.cli import options as o
from texframe.cli.datasets import open_study_data
from texframe.cli.study_outputs import StudyOutputs, journal_folder
from texframe.cli.terminal import note, print_json, show, tell, with_flags, working
from texframe.core.errors import InputError
from texframe.runtime.files import write_csv

if TYPE_CHECKING:
    from texframe.evaluation.study import Study


def _protocol(context: typer.Context, train_per_class: int | None) -> texframe.Protocol:
    options = {name: context.params[name] for name in ("folds", "repeats", "seed", "duplicates")}
    return texframe.Protocol(train_per_class=train_per_class, **options)


def _recipe(choices: dict[str, Any]) -> texframe.Recipe:
    return texframe.Recipe(base=choices.pop("recipe", None), **choices)


def _save(study: Study, protocol: texframe.Protocol, path: Path) -> None:
    texframe.save_model(study.model(protocol), path)
    note(f"saved the model as {path}")


def run(
    context: typer.Context,
    data: o.OptionalData = None,
    recipe: Annotated[str | None, o.choice("recipe")] = None,
    operator: Annotated[str | None, o.choice("operator")] = None,
    splitter: Annotated[str | None, o.choice("splitter")] = None,
    strategy: Annotated[str | None, o.choice("strategy")] = None,
    selector: Annotated[str | None, o.choice("selector")] = None,
    classifier: Annotated[str | None, o.choice("classifier")] = None,
    norm: Annotated[str | None, o.choice("norm")] = None,
    colour: Annotated[str | None, o.choice("colour")] = None,
    copies: Annotated[str | None, o.choice("copies")] = None,
    test: o.Test = None,
    problem: o.Problem = None,
    pattern: o.Pattern = None,
    path_column: o.PathColumn = None,
    label_column: o.LabelColumn = None,
    group: o.Group = None,
    masks: o.Masks = False,
    window: o.Window = None,
    duplicates: o.Duplicates = "near",
    train_per_class: o.TrainPerClass = None,
    repeats: o.Repeats = 1,
    folds: o.Folds = None,
    seed: o.Seed = 0,
    skip_bad: o.SkipBad = False,
    save: Annotated[Path | None, o.option(o.OUTPUT, "Save a model, fitted on all images but a given test set.")] = None,
    predictions: Annotated[
        Path | None, o.option(o.OUTPUT, "Write every held-out decision, with its probabilities, to this CSV file.")
    ] = None,
    report: o.Report = None,
    figures: o.Figures = None,
    json: o.Json = False,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Measure how well a recipe classifies labelled images.

    With no --operator, the most accurate recipe that we know is used. With one, and no --recipe, the other steps are
    plain: no splitter, no selector and an SVM.
    """
    from texframe.evaluation.baselines import baseline_notes
    from texframe.evaluation.study import Study
    from texframe.models.recipe import resolve_all
    from texframe.reports import tables

    outputs, protocol = StudyOutputs.checked(context), _protocol(context, train_per_class)
    dataset = open_study_data(context, protocol)
    with working(jobs, scheduler):
        (pipeline,) = resolve_all([_recipe({name: context.params[name] for name in o.CHOICES})], dataset.images)
        if strategy not in (None, "none") and pipeline.splitter is None:
            raise InputError(f"--strategy {strategy} needs a --splitter, such as local:n=9")
        if save:
            from texframe.models.storage import check_savable

            check_savable(pipeline)
        protocol.check_limits(dataset, [pipeline], saving=bool(save))
        study = Study(dataset, [pipeline], protocol.duplicates, skip_bad=skip_bad)
        if reason := study.why_untestable():
            if not save or predictions or outputs.wants_page:
                raise InputError(f"{reason}; --save, without other outputs, still writes a model")
            tell([*study.notes, reason])
            if json:
                print_json({"accuracy": None, "reason": with_flags(reason), "classes": study.classes.tolist()})
            _save(study, protocol, save)
            return
        (result,) = study.run(protocol, calibrate=bool(predictions))
        tell(study.notes)
        if json:
            print_json(result.to_dict())
        else:
            show(tables.summary(result), tables.confusions(result, 3))
        tell(doubts := baseline_notes(result))
        study.notes += doubts
        if predictions:
            rows = result.predictions()
            write_csv(predictions, list(rows[0]), (row.values() for row in rows))
        if save:
            _save(study, protocol, save)
    if outputs.wants_page:
        from texframe.reports.sections import of_result

        outputs.write_page(f"Textures of {dataset.name}", dataset.notes + study.notes, lambda: of_result(study, result))


def compare(
    context: typer.Context,
    data: o.OptionalData = None,
    recipe: Annotated[list[str] | None, o.choice("recipe")] = None,
    operator: Annotated[list[str] | None, o.choice("operator")] = None,
    splitter: Annotated[list[str] | None, o.choice("splitter")] = None,
    strategy: Annotated[list[str] | None, o.choice("strategy")] = None,
    selector: Annotated[list[str] | None, o.choice("selector")] = None,
    classifier: Annotated[list[str] | None, o.choice("classifier")] = None,
    norm: Annotated[list[str] | None, o.choice("norm")] = None,
    colour: Annotated[list[str] | None, o.choice("colour")] = None,
    copies: Annotated[list[str] | None, o.choice("copies")] = None,
    test: o.Test = None,
    problem: o.Problem = None,
    pattern: o.Pattern = None,
    path_column: o.PathColumn = None,
    label_column: o.LabelColumn = None,
    group: o.Group = None,
    masks: o.Masks = False,
    window: o.Window = None,
    duplicates: o.Duplicates = "near",
    train_per_class: Annotated[
        list[int] | None,
        o.option(o.EVALUATION, "Train on this many random images of each class; each size is ranked apart.", min=1),
    ] = None,
    repeats: o.Repeats = 1,
    folds: o.Folds = None,
    seed: o.Seed = 0,
    skip_bad: o.SkipBad = False,
    metric: Annotated[
        str, o.option(o.EVALUATION, "What ranks the rows, and is tested.", metavar="balanced|accuracy|auc")
    ] = "balanced",
    output: o.Csv = None,
    report: o.Report = None,
    figures: o.Figures = None,
    json: o.Json = False,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Rank every combination of the recipe options, each repeatable, on the same draws.

    If it is interrupted, the same command resumes it.
    """
    from texframe.evaluation.baselines import baseline_notes
    from texframe.evaluation.comparison import check_metric, ranked
    from texframe.evaluation.study import Study
    from texframe.models.recipe import resolve_all
    from texframe.reports import tables

    check_metric(metric)
    outputs, sizes = StudyOutputs.checked(context), sorted(set(train_per_class or ()))
    protocols = [_protocol(context, size) for size in sizes] or [_protocol(context, None)]
    dataset = open_study_data(context, protocols[0])
    given = {name: values for name in o.CHOICES if (values := context.params[name])}
    recipes = [_recipe(dict(zip(given, values, strict=True))) for values in product(*given.values())]
    with working(jobs, scheduler):
        pipelines = resolve_all(recipes, dataset.images)
        protocols[-1].check_limits(dataset, pipelines)
        study = Study(dataset, pipelines, protocols[0].duplicates, skip_bad=skip_bad, journal=journal_folder())
        plans = [(protocol, study.draws(protocol)) for protocol in protocols]
        rankings = [ranked(study.run(*plan, cast(Any, metric))) for plan in plans]
    tell(study.notes)
    rows = [result.to_dict() for results in rankings for result in results]
    if json:
        print_json(rows)
    else:
        show(*map(tables.ranking, rankings))
    tell(doubts := [f"even for the best row, {doubt}" for best, *_ in rankings for doubt in baseline_notes(best)])
    study.notes += doubts
    outputs.write_rows(rows)
    if outputs.wants_page:
        from texframe.reports.sections import of_comparison

        outputs.write_page(
            f"A comparison on {dataset.name}", dataset.notes + study.notes, lambda: of_comparison(study, rankings)
        )
    study.finish()
