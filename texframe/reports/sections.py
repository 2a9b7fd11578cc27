"""What each command's report holds."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from texframe.core.contracts import Curve
from texframe.evaluation.result import Result
from texframe.evaluation.study import Study
from texframe.reports import drawings, figures, tables
from texframe.reports.explanation import sample_of, telling_patterns
from texframe.reports.page import Gallery, Plot, Section, Thumbnail

MAX_THUMBNAILS, MAX_COPIED_PIECES = 28, 9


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
    if (roc := result.roc) and result.auc is not None and result.sensitivity is not None:
        point = result.sensitivity, 1 - (result.specificity or 0)
        figure = figures.roc_curve(roc, result.auc, *point, result.positive_class)
        sections.append(Plot("roc", "ROC curve", figure, "The mean of the draws' curves." * (len(result.draws) > 1)))
    if len(study.described.pairs):
        sections.append(_copies(study, result))
    if result.accuracy < 1:
        sections += [tables.confusions(result, 10), _errors(study, result)]
    if fields := result.outcomes[0].curve:
        curve = Curve(*fields)
        sections.append(Plot("search", curve.title, figures.progress_curve(curve), "On the first draw."))
    if found := telling_patterns(study, result):
        caption = "Each is strongest in the class below it, and red on a typical image if it has a place."
        caption += f" {drawings.KEY}" * any(each.circles for each in found)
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
    thumbnails = [
        Thumbnail(
            [_thumbnail(study, result, image)],
            f"{result.classes[true]}, taken for {result.classes[said]}",
            [Path(paths[image]).name],
        )
        for image, true, said in errors[:MAX_THUMBNAILS]
    ]
    return Gallery(f"Errors ({len(thumbnails)} of {len(errors):,})", thumbnails)


def _copies(study: Study, result: Result) -> Gallery:
    """A pair for each piece of surface: first those with different labels, then some from all over the data."""
    described, paths, labels = study.described, study.dataset.paths, study.dataset.labels
    piece_of = described.copy_groups
    conflicts = {piece_of[pair[0]]: pair for pair in described.conflicts.tolist()}
    others = [
        *{piece_of[pair[0]]: pair for pair in described.pairs.tolist() if piece_of[pair[0]] not in conflicts}.values()
    ]
    shown = [*conflicts.values()][: max(MAX_COPIED_PIECES * 2 // 3, MAX_COPIED_PIECES - len(others))]
    room = MAX_COPIED_PIECES - len(shown)
    shown += others[:: max(1, len(others) // (room or 1))][:room]
    thumbnails = [
        Thumbnail(
            [_thumbnail(study, result, image) for image in pair],
            ("Different labels: " if piece_of[pair[0]] in conflicts else "")
            + " and ".join(dict.fromkeys(str(labels[image]) for image in pair)),
            [Path(paths[image]).name for image in pair],
        )
        for pair in shown
    ]
    title = f"Copies ({len(shown)} of {len(conflicts) + len(others):,} pieces of surface)"
    return Gallery(title, thumbnails, "Each pair shows the same piece of surface, so its images share a fold.")


def _thumbnail(study: Study, result: Result, image: int) -> bytes:
    return drawings.thumbnail(sample_of(study, image, result.pipeline.deciding_layout.forms[-1]).planes)
