"""Results as rows of text, which the terminal and the page both show."""

from collections.abc import Sequence

from texframe.evaluation.result import Result
from texframe.evaluation.significance import LEVEL, verdict
from texframe.reports.text import TextTable, display_order

# Choices that mean "this step does nothing", and need no mention.
IDLE = {"splitter": "none", "strategy": "none", "selector": "none", "colour": "grey", "copies": "none"}
METRIC_NAMES = {"balanced": "balanced accuracy", "accuracy": "accuracy", "auc": "AUC"}


def percent(fraction: float | None) -> str:
    return "–" if fraction is None else f"{100 * fraction:.2f}"


def summary(result: Result) -> TextTable:
    facts, several = result.facts, len(result.draws) > 1
    kept = f", {result.n_selected:,} selected" if result.specs["selector"] != "none" else ""
    noun = "images" if result.described.blocks is None else "windows"
    sides = f"{result.n_train:,} training and {result.n_test:,} test {noun}" + (" each" if several else "")
    groups = f", {facts['n_groups']:,} groups" if facts["n_groups"] < facts["n_images"] else ""
    (low, high), spread = result.interval, f" ± {percent(result.std)}" if several else ""
    shares = {
        "Without copies": (result.accuracy_without_duplicates, " on the test images that have no copy in training"),
        "By group": (result.group_accuracy, ", with one decision for each group"),
        "Balanced": (result.balanced_accuracy, ""),
        "Sensitivity": (result.sensitivity, f" for {result.positive_class}"),
        "Specificity": (result.specificity, ""),
    }
    rows = [
        ["Data", f"{facts['data']}: {facts['n_images']:,} {noun}, {len(result.classes)} classes{groups}"],
        ["Evaluation", f"{result.protocol.summary(result.draws)}; {sides}"],
        *([name.capitalize(), spec] for name, spec in result.specs.items() if spec != IDLE.get(name)),
        ["Features", f"{result.n_features:,}{kept}"],
        ["Accuracy", f"{percent(result.accuracy)}%{spread}; 95% interval {100 * low:.1f} to {100 * high:.1f}"],
        *(["Baseline", f"{percent(accuracy)}% by {method}"] for accuracy, method in result.named_baselines.values()),
        *([name, f"{percent(share)}%{remark}"] for name, (share, remark) in shares.items() if share is not None),
        *([["AUC", f"{result.auc:.4f}"]] if result.auc is not None else []),
        *([f"Problem {name}", f"{percent(accuracy)}%"] for name, accuracy in result.by_problem.items()),
    ]
    return TextTable("", [], rows)


def confusions(result: Result, count: int) -> TextTable:
    rows = [[str(true), str(said), f"{times:,}"] for true, said, times in result.most_confused(count)]
    return TextTable("Most confused", ["True class", "Taken for", "Times"], rows, 2)


def class_scores(result: Result) -> TextTable:
    confusion, rows = result.confusion, []
    for at in display_order(result.classes):
        label, right, tested, said = result.classes[at], confusion[at, at], confusion[at].sum(), confusion[:, at].sum()
        scores = (right / total if total else None for total in (tested, said, (tested + said) / 2))
        rows.append((right / tested if tested else 2, [str(label), f"{tested:,}", *map(percent, scores)]))
    header = ["Class", "Tests", "Recall %", "Precision %", "F1 %"]
    return TextTable(
        "Scores by class, worst first", header, [row for _, row in sorted(rows, key=lambda pair: pair[0])], 1
    )


def row_choices(results: Sequence[Result]) -> list[dict[str, str]]:
    """What tells the rows of a comparison apart. A recipe's name stands for the choices that follow from it."""
    rows = [{"recipe": result.name, **result.specs} for result in results]
    recipes = {row["recipe"] for row in rows}

    def varies(name: str) -> bool:
        if name == "recipe":
            return len(recipes) > 1
        return len({(row["recipe"], row[name]) for row in rows}) > len(recipes)

    names = [name for name in rows[0] if varies(name)] or ["operator"]
    return [{name: row[name] for name in names} for row in rows]


def ranking(results: Sequence[Result]) -> TextTable:
    choices, first = row_choices(results), results[0]
    rows = [
        [
            *chosen.values(),
            percent(result.balanced_accuracy),
            percent(result.accuracy),
            percent(result.std if len(result.draws) > 1 else None),
            "–" if result.auc is None else f"{result.auc:.3f}",
            f"{result.n_selected:,}",
            f"{result.seconds:.1f}",
            verdict(result),
        ]
        for result, chosen in zip(results, choices, strict=True)
    ]
    common = [name for name, spec in first.specs.items() if all(each.specs[name] == spec for each in results)]
    fixed = [f"{name} {first.specs[name]}" for name in common if first.specs[name] != IDLE.get(name)]
    setting = ", ".join([first.protocol.summary(first.draws).capitalize(), *fixed])
    caption = f"{setting}. Ranked by {METRIC_NAMES[first.metric]}. "
    caption += f"'Worse' means p < {LEVEL} in a paired test."
    header = [
        *map(str.capitalize, choices[0]),
        "Balanced %",
        "Accuracy %",
        "± SD",
        "AUC",
        "Features",
        "Seconds",
        "Against best",
    ]
    return TextTable(str(first.facts["data"]), header, rows, len(choices[0]), caption)
