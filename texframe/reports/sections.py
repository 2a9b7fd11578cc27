"""What each command's report holds."""

import re
from collections.abc import Sequence
from itertools import product, zip_longest
from pathlib import Path

from texframe.core.contracts import PatternOperator
from texframe.evaluation.engine import Study, ranked
from texframe.evaluation.result import Result
from texframe.papers.ga_mdlbp import TWO_RADII, Reproduction
from texframe.papers.large_images import Curves
from texframe.reports import drawings, figures, tables
from texframe.reports.explanation import sample_of, telling_patterns
from texframe.reports.page import Gallery, Plot, Section, Thumbnail

MAX_THUMBNAILS = 28


def of_result(study: Study, result: Result, title: str = "Result") -> list[Section]:
    summary = tables.summary(result)
    tuned = [
        [f"{name}, first draw", f"{value:.4g}"]
        for name, value in result.outcomes[0].details.items()
        if isinstance(value, float)
    ]
    sections: list[Section] = [
        summary._replace(title=title, rows=[*summary.rows, ["Seed", str(result.protocol.seed)], *tuned]),
        Plot("confusion", "Confusion matrix", figures.confusion_matrix(result), "Summed over all draws."),
        tables.class_scores(result),
    ]
    if result.accuracy < 1:
        sections += [tables.confusions(result, 10), _errors(study, result)]
    if generations := result.outcomes[0].details.get("generations"):
        sections.append(
            Plot("search", "The genetic search", figures.search_progress(generations), "On the first draw.")
        )
    if found := telling_patterns(study, result):
        caption = f"Each is commonest in the class below it, and red on a typical image. {drawings.KEY}"
        sections.append(Plot("patterns", "The most telling patterns", drawings.telling_patterns(found), caption))
    return sections


def of_comparison(study: Study, rankings: Sequence[Sequence[Result]]) -> list[Section]:
    sections: list[Section] = []
    for results in rankings:
        name = f"ranking-{results[0].protocol.train_per_class}" if len(rankings) > 1 else "ranking"
        sections += [tables.ranking(results)._replace(title="Ranking"), Plot(name, "", figures.ranking(results))]
    return sections + of_result(study, rankings[-1][0], "The best row")


def of_ga_mdlbp(reproduction: Reproduction) -> list[Section]:
    study, lines = reproduction.study, reproduction.lines
    unselected = next(line.theirs for line in lines if line.row[:2] == (TWO_RADII, None))
    curve = figures.feature_curve(reproduction.curve, unselected)
    sections: list[Section] = [
        tables.paper_table(reproduction),
        Plot("features", "Accuracy against features (their figure 4)", curve),
    ]
    operator = next(each.operator for each in study.pipelines if each.specs is unselected.specs)
    assert isinstance(operator, PatternOperator)
    title = f"The {len(reproduction.common_bins)} bins that all two-radius rows choose (their figure 6)"
    if patterns := {operator.bin_names(0)[code]: operator.pattern(0, code) for code in reproduction.common_bins}:
        sections.append(Plot("bins", title, drawings.pattern_grid(patterns), drawings.KEY))
    return sections + of_result(study, lines[-1].theirs, "The last row, under their settings")


def of_large_images(curves: Curves) -> list[Section]:
    design, caption = curves.design, f"Means of {curves.design.repeats} draws, with one standard error shaded."
    sections: list[Section] = []
    for splitter, operator in product(design.splitters, design.operators):
        name, figure = (
            re.sub(r"\W+", "-", f"{operator} {splitter}"),
            figures.splitting_curves(curves, operator, splitter),
        )
        sections.append(Plot(name, f"{operator} with {splitter} splitting", figure, caption))
    best = ranked(curves.results[max(curves.results)].values())[0]
    return [
        *sections,
        *tables.curve_tables(curves),
        *of_result(curves.study, best, "The best point at the largest size"),
    ]


def _errors(study: Study, result: Result) -> Gallery:
    """Each kind of error in turn, the commonest first."""
    kinds: dict[tuple[int, int], dict[int, None]] = {}
    for draw, outcome in zip(result.draws, result.outcomes, strict=True):
        for image, said in zip(draw.test.tolist(), outcome.predicted, strict=True):
            if said != result.y[image]:
                kinds.setdefault((result.y[image], said), {})[image] = None
    by_kind = [[(image, *kind) for image in kinds[kind]] for kind in sorted(kinds, key=lambda kind: -len(kinds[kind]))]
    errors, paths = [error for turn in zip_longest(*by_kind) for error in turn if error], study.dataset.paths
    form = next(each for each in study.pipelines if each.specs is result.specs).deciding_layout.form
    thumbnails = [
        Thumbnail(
            drawings.thumbnail(sample_of(study, image, form).planes),
            Path(paths[image]).name,
            result.classes[true],
            result.classes[said],
        )
        for image, true, said in errors[:MAX_THUMBNAILS]
    ]
    return Gallery(f"Errors ({len(thumbnails)} of {len(errors):,})", thumbnails)
