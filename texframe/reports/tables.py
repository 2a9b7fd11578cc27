"""Results as rows of text, which the terminal and the page both show."""

from collections.abc import Sequence

from texframe.evaluation.result import Result
from texframe.evaluation.significance import LEVEL, verdict
from texframe.papers.ga_mdlbp import QUICK_CURVE, TWO_RADII, Reproduction
from texframe.papers.large_images import TUNED, Curves
from texframe.reports.text import TextTable

# Choices that mean "this step does nothing", and need no mention.
IDLE = {"splitter": "none", "strategy": "none", "selector": "none", "colour": "grey", "copies": "none"}


def percent(fraction: float | None) -> str:
    return "–" if fraction is None else f"{100 * fraction:.2f}"


def summary(result: Result) -> TextTable:
    facts, several = result.facts, len(result.draws) > 1
    kept = f", {result.n_selected:,} selected" if result.specs["selector"] != "none" else ""
    sides = f"{result.n_train:,} training and {result.n_test:,} test images" + (" each" if several else "")
    rows = [
        ["Data", f"{facts['data']}: {facts['n_images']:,} images, {len(result.classes)} classes"],
        ["Evaluation", f"{result.protocol.summary(result.draws)}; {sides}"],
        *([name.capitalize(), spec] for name, spec in result.specs.items() if spec != IDLE.get(name)),
        ["Features", f"{result.n_features:,}{kept}"],
        ["Accuracy", f"{percent(result.accuracy)}%" + (f" ± {percent(result.std)}" if several else "")],
        ["Balanced", f"{percent(result.balanced_accuracy)}%"],
        *([f"Problem {name}", f"{percent(accuracy)}%"] for name, accuracy in result.by_problem.items()),
    ]
    return TextTable("", [], rows)


def confusions(result: Result, count: int) -> TextTable:
    rows = [[str(true), str(said), f"{times:,}"] for true, said, times in result.most_confused(count)]
    return TextTable("Most confused", ["True class", "Taken for", "Times"], rows, 2)


def class_scores(result: Result) -> TextTable:
    confusion, rows = result.confusion, []
    for label, right, tested, said in zip(
        result.classes, confusion.diagonal(), confusion.sum(1), confusion.sum(0), strict=True
    ):
        scores = (right / total if total else None for total in (tested, said, (tested + said) / 2))
        rows.append((right / tested if tested else 2, [str(label), f"{tested:,}", *map(percent, scores)]))
    header = ["Class", "Tests", "Recall %", "Precision %", "F1 %"]
    return TextTable(
        "Scores by class, worst first", header, [row for _, row in sorted(rows, key=lambda pair: pair[0])], 1
    )


def varying_choices(results: Sequence[Result]) -> list[str]:
    return [name for name in results[0].specs if len({result.specs[name] for result in results}) > 1] or ["operator"]


def ranking(results: Sequence[Result]) -> TextTable:
    names, first = varying_choices(results), results[0]
    rows = [
        [
            *(result.specs[name] for name in names),
            percent(result.accuracy),
            percent(result.std if len(result.draws) > 1 else None),
            f"{result.n_selected:,}",
            f"{result.seconds:.1f}",
            verdict(result),
        ]
        for result in results
    ]
    fixed = [f"{name} {spec}" for name, spec in first.specs.items() if name not in names and spec != IDLE.get(name)]
    setting = ", ".join([first.protocol.summary(first.draws).capitalize(), *fixed])
    caption = f"{setting}. 'Worse' means p < {LEVEL} in a paired test."
    header = [*map(str.capitalize, names), "Mean %", "± SD", "Features", "Seconds", "Against best"]
    return TextTable(str(first.facts["data"]), header, rows, len(names), caption)


def paper_table(reproduction: Reproduction) -> TextTable:
    lines = reproduction.lines
    problems, is_published = list(lines[0].theirs.by_problem), lines[0].published is not None
    rows = [
        [
            line.row.operator + (" + ga" if line.row.features else ""),
            f"{line.theirs.n_selected:,}",
            *[percent(line.published)] * is_published,
            percent(line.theirs.accuracy),
            *map(percent, line.theirs.by_problem.values()),
            percent(line.ours.accuracy),
            *map(percent, line.ours.by_problem.values()),
        ]
        for line in lines
    ]
    header = [
        "Operator",
        "Features",
        *["Published"] * is_published,
        "Their settings",
        *problems,
        "Our defaults",
        *problems,
    ]
    search = "the default ga (--quick)" if reproduction.quick else "ga:preset=paper"
    pooled = " Each is pooled, then by problem." if problems else ""
    caption = f"Accuracy in %. Their settings: l2 and {search}. Ours: hellinger and ga.{pooled}"
    return TextTable(f"Doshi and Schaefer's table on {reproduction.study.dataset.name}", header, rows, 1, caption)


def feature_curve(reproduction: Reproduction) -> TextTable:
    points = {count: result for count, result in reproduction.curve.items() if count in QUICK_CURVE}
    row = ["Accuracy %", *(f"{100 * result.accuracy:.1f}" for result in points.values())]
    return TextTable(f"{TWO_RADII} under their settings", ["Features", *map(str, points)], [row], 1)


def cost_name(cost: str) -> str:
    return "C tuned" if cost == TUNED else f"C={cost}"


def curve_tables(curves: Curves) -> list[TextTable]:
    """One table for each of the paper's figures, with a column for each number of parts."""
    tables: dict[tuple[str, ...], dict[tuple[str, ...], list[str]]] = {}
    for size, results in curves.results.items():
        for setting, result in results.items():
            rows = tables.setdefault((setting.operator, setting.splitter, cost_name(setting.cost)), {})
            rows.setdefault((str(size), setting.strategy), []).append(f"{100 * result.accuracy:.1f}")
    header = ["Images a class", "Strategy", *(f"n={parts}" for parts in sorted({1, *curves.design.parts}))]
    return [
        TextTable(", ".join(title) + ": accuracy in %", header, [[*key, *cells] for key, cells in rows.items()], 2)
        for title, rows in tables.items()
    ]
