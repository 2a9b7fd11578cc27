"""What each command's report holds."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from texframe.core.contracts import Curve
from texframe.evaluation.engine import Study
from texframe.evaluation.result import Result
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
    if fields := result.outcomes[0].curve:
        curve = Curve(*fields)
        sections.append(Plot("search", curve.title, figures.progress_curve(curve), "On the first draw."))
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


def _errors(study: Study, result: Result) -> Gallery:
    """Each kind of error in turn, the commonest first."""
    kinds: dict[tuple[int, int], dict[int, None]] = {}
    for draw, outcome in zip(result.draws, result.outcomes, strict=True):
        for image, said in zip(draw.test.tolist(), outcome.predicted, strict=True):
            if said != result.y[image]:
                kinds.setdefault((result.y[image], said), {})[image] = None
    by_kind = [[(image, *kind) for image in kinds[kind]] for kind in sorted(kinds, key=lambda kind: -len(kinds[kind]))]
    errors, paths = [error for turn in zip_longest(*by_kind) for error in turn if error], study.dataset.paths
    form = study.pipeline_of(result).deciding_layout.forms[-1]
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
