"""Plots of results."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from texframe.core.contracts import Curve
from texframe.evaluation.metrics import Roc
from texframe.evaluation.result import Result
from texframe.evaluation.significance import verdict
from texframe.reports.style import COLOURS, MARKERS, short
from texframe.reports.tables import IDLE, METRIC_NAMES, row_choices
from texframe.reports.text import display_order

MAX_NAMED_CLASSES = 48
MAX_RANKED = 40


def confusion_matrix(result: Result) -> Figure:
    order = display_order(result.classes)
    counts, classes = result.confusion[np.ix_(order, order)], len(order)
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(9.0, 3.4 + 0.2 * classes)
    figure = Figure(figsize=(side + 1, side))
    axes = figure.subplots()
    # The square root keeps rare errors visible beside the diagonal.
    image = axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 100), interpolation="nearest")
    figure.colorbar(image, label="% of the true class", shrink=0.7, ticks=[0, 5, 25, 50, 100])
    named = range(0, classes, -(-classes // MAX_NAMED_CLASSES))
    names, size = [short(result.classes[order[at]]) for at in named], 9 if classes <= 24 else 7
    axes.set_xticks(named, names, rotation=45, ha="right", rotation_mode="anchor", fontsize=size)
    axes.set_yticks(named, names, fontsize=size)
    axes.set(xlabel="Predicted", ylabel="True" + (f" (one name in {named.step} is shown)" if named.step > 1 else ""))
    for true, said in np.argwhere(counts) if classes <= 30 else ():
        colour = "white" if shares[true, said] > 35 else "black"
        axes.text(
            said, true, counts[true, said], ha="center", va="center", color=colour, fontsize=8 if classes <= 12 else 6
        )
    return figure


def roc_curve(roc: Roc, auc: float, found: float, false_alarms: float, sought: object) -> Figure:
    """The dot marks the decisions that were made."""
    figure = Figure(figsize=(4.2, 4))
    axes = figure.subplots()
    axes.plot([0, 100], [0, 100], ":", color="#999999", label="Chance")
    axes.plot(100 * roc.false_alarms, 100 * roc.detections, label=f"AUC {auc:.3f}")
    axes.plot(100 * false_alarms, 100 * found, "o", label="As decided")
    axes.set(xlabel="False alarms, or 1 − specificity (%)", ylabel=f"Sensitivity for {short(sought)} (%)", aspect=1)
    axes.legend(loc="lower right")
    axes.grid(alpha=0.25)
    return figure


def progress_curve(curve: Curve) -> Figure:
    figure = Figure(figsize=(5.5, 3))
    axes = figure.subplots()
    for (name, values), marker in zip(curve.lines.items(), cycle(MARKERS)):
        axes.plot(values, marker=marker, markersize=3, label=short(name, 60))
    axes.set(xlabel=short(curve.x_label, 60), ylabel=short(curve.y_label, 60))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return figure


def ranking(results: Sequence[Result]) -> Figure:
    choices, shown = row_choices(results)[:MAX_RANKED], results[:MAX_RANKED]
    figure = Figure(figsize=(8, 1.2 + 0.28 * len(shown)))
    axes = figure.subplots()
    for kind, colour, marker in zip(("best", "within chance", "worse"), (COLOURS[2], *COLOURS[:2]), "Dos", strict=True):
        rows = [row for row, result in enumerate(shown) if verdict(result) == kind]
        means = [100 * shown[row].score for row in rows]
        spreads = [100 * np.std(each, ddof=len(each) > 1) for each in (shown[row].scores_by_draw for row in rows)]
        if rows:
            axes.errorbar(means, rows, xerr=spreads, fmt=marker, color=colour, capsize=2, label=kind)
    labels = [[spec for name, spec in each.items() if spec != IDLE.get(name)] or ["none"] for each in choices]
    axes.set_yticks(range(len(shown)), [short("  ".join(label), 60) for label in labels])
    metric = METRIC_NAMES[results[0].metric]
    axes.set(
        xlabel=f"{metric[0].upper()}{metric[1:]} (%), ± its deviation between draws", ylim=(len(shown) - 0.4, -0.6)
    )
    axes.set_xlim(right=min(axes.get_xlim()[1], 100.4))
    axes.grid(alpha=0.25)
    figure.legend(loc="outside upper right", ncols=3)
    return figure
