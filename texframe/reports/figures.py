"""Plots of results."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from texframe.evaluation.result import Result
from texframe.evaluation.significance import verdict
from texframe.papers.large_images import Curves, Setting
from texframe.reports.style import COLOURS, MARKERS, short
from texframe.reports.tables import IDLE, cost_name, varying_choices

MAX_NAMED_CLASSES = 48
MAX_RANKED = 40


def confusion_matrix(result: Result) -> Figure:
    counts, classes = result.confusion, len(result.classes)
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(9.0, 3.4 + 0.2 * classes)
    figure = Figure(figsize=(side + 1, side))
    axes = figure.subplots()
    # The square root keeps rare errors visible beside the diagonal.
    image = axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 100), interpolation="nearest")
    figure.colorbar(image, label="% of the true class", shrink=0.7, ticks=[0, 5, 25, 50, 100])
    named = range(0, classes, -(-classes // MAX_NAMED_CLASSES))
    names, size = [short(result.classes[at]) for at in named], 9 if classes <= 24 else 7
    axes.set_xticks(named, names, rotation=45, ha="right", rotation_mode="anchor", fontsize=size)
    axes.set_yticks(named, names, fontsize=size)
    axes.set(xlabel="Predicted", ylabel="True" + (f" (one name in {named.step} is shown)" if named.step > 1 else ""))
    for true, said in np.argwhere(counts) if classes <= 30 else ():
        colour = "white" if shares[true, said] > 35 else "black"
        axes.text(
            said, true, counts[true, said], ha="center", va="center", color=colour, fontsize=8 if classes <= 12 else 6
        )
    return figure


def search_progress(generations: Sequence[dict[str, float]]) -> Figure:
    figure = Figure(figsize=(5.5, 3))
    axes = figure.subplots()
    for name, marker in zip(("best", "mean"), MARKERS, strict=False):
        axes.plot([record[name] for record in generations], marker=marker, markersize=3, label=f"{name} set")
    axes.set(xlabel="Generation", ylabel="Φ = relevance − redundancy (nats)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return figure


def ranking(results: Sequence[Result]) -> Figure:
    names, shown = varying_choices(results), results[:MAX_RANKED]
    figure = Figure(figsize=(8, 1.2 + 0.28 * len(shown)))
    axes = figure.subplots()
    for kind, colour, marker in zip(("best", "within chance", "worse"), (COLOURS[2], *COLOURS[:2]), "Dos", strict=True):
        rows = [row for row, result in enumerate(shown) if verdict(result) == kind]
        means, spreads = ([100 * getattr(shown[row], score) for row in rows] for score in ("accuracy", "std"))
        if rows:
            axes.errorbar(means, rows, xerr=spreads, fmt=marker, color=colour, capsize=2, label=kind)
    labels = [[each.specs[name] for name in names if each.specs[name] != IDLE.get(name)] or ["none"] for each in shown]
    axes.set_yticks(range(len(shown)), [short("  ".join(label), 60) for label in labels])
    axes.set(xlabel="Accuracy (%), ± its deviation between draws", ylim=(len(shown) - 0.4, -0.6))
    axes.set_xlim(right=min(axes.get_xlim()[1], 100.4))
    axes.grid(alpha=0.25)
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def feature_curve(curve: dict[int, Result], unselected: Result) -> Figure:
    figure = Figure(figsize=(6, 3.6))
    axes = figure.subplots()
    axes.plot(
        list(curve),
        [100 * result.accuracy for result in curve.values()],
        "o-",
        markersize=3,
        label="selected by the GA",
    )
    axes.axhline(100 * unselected.accuracy, color=COLOURS[1], linestyle="--", linewidth=1, label="all 100 features")
    axes.set(xlabel="Features of mdlbp:radii=1,3", ylabel="Accuracy (%)", xlim=(0, 100))
    axes.grid(alpha=0.25)
    axes.legend(loc="lower right")
    return figure


def splitting_curves(curves: Curves, operator: str, splitter: str) -> Figure:
    """A row for each cost and a column for each training size. Bands are one standard error of the mean over draws."""
    design, parts = curves.design, sorted({1, *curves.design.parts})
    figure = Figure(figsize=(max(5, 2.7 * len(curves.results)), 0.7 + 2.4 * len(design.costs)))
    grid = figure.subplots(len(design.costs), len(curves.results), sharex=True, sharey=True, squeeze=False)
    for row, cost in zip(grid, design.costs, strict=True):
        for axes, (size, results) in zip(row, curves.results.items(), strict=True):
            for strategy, marker in zip(design.strategies, MARKERS, strict=False):
                line = [results[Setting(operator, splitter, cost, strategy, n)] for n in parts]
                means = np.array([100 * result.accuracy for result in line])
                errors = np.array([100 * result.std / len(result.draws) ** 0.5 for result in line])
                axes.plot(np.sqrt(parts), means, marker=marker, markersize=3.5, linewidth=1.2, label=strategy)
                axes.fill_between(np.sqrt(parts), means - errors, np.minimum(means + errors, 100), alpha=0.12)
            axes.axhline(means[0], color="black", linewidth=0.7, linestyle="--", label="no split")
            axes.set_xticks(np.sqrt(parts), map(str, parts), fontsize=8)
            axes.set_title(f"{size} images a class, {cost_name(cost)}")
            axes.grid(alpha=0.25)
        row[0].set_ylabel("Accuracy (%)")
    for axes in grid[-1]:
        axes.set_xlabel(f"Parts ({short(splitter)}, {short(operator)})")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=8, columnspacing=1)
    return figure
