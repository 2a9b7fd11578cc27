"""Results as rows of text, which the terminal and the page both show."""

from collections.abc import Sequence

from texframe.evaluation.result import Result
from texframe.evaluation.significance import LEVEL, verdict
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
