"""The study's report and its figures."""

import re
from itertools import product

import numpy as np
from matplotlib.figure import Figure

from texframe.evaluation.comparison import ranked
from texframe.papers.large_images.study import Curves, Setting
from texframe.papers.large_images.tables import cost_name, curve_tables
from texframe.reports.page import Plot, Section
from texframe.reports.sections import of_result
from texframe.reports.style import MARKERS, short


def sections(curves: Curves) -> list[Section]:
    design, caption = curves.design, f"Means of {curves.design.repeats} draws, with one standard error shaded."
    plots: list[Section] = []
    for splitter, operator in product(design.splitters, design.operators):
        name, figure = re.sub(r"\W+", "-", f"{operator} {splitter}"), _splitting_curves(curves, operator, splitter)
        plots.append(Plot(name, f"{operator} with {splitter} splitting", figure, caption))
    best = ranked(curves.results[max(curves.results)].values())[0]
    return [
        *plots,
        *curve_tables(curves),
        *of_result(curves.study, best, "The best point at the largest size"),
    ]


def _splitting_curves(curves: Curves, operator: str, splitter: str) -> Figure:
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
