"""The study's report and its figures."""

from matplotlib.figure import Figure

from texframe.evaluation.result import Result
from texframe.papers.ga_mdlbp import tables
from texframe.papers.ga_mdlbp.study import TWO_RADII, Reproduction
from texframe.reports import drawings
from texframe.reports.page import Plot, Section
from texframe.reports.sections import of_result
from texframe.reports.style import COLOURS


def sections(reproduction: Reproduction) -> list[Section]:
    study, lines = reproduction.study, reproduction.lines
    unselected = next(line.theirs for line in lines if line.row[:2] == (TWO_RADII, None))
    curve = _feature_curve(reproduction.curve, unselected)
    found: list[Section] = [
        tables.paper_table(reproduction),
        Plot("features", "Accuracy against features (their figure 4)", curve),
    ]
    operator = unselected.pipeline.operator
    title = f"The {len(reproduction.common_bins)} bins that all two-radius rows choose (their figure 6)"
    if patterns := {operator.feature_names[code]: operator.feature_pattern(code) for code in reproduction.common_bins}:
        found.append(Plot("bins", title, drawings.pattern_grid(patterns), drawings.KEY))
    return found + of_result(study, lines[-1].theirs, "The last row, under their settings")


def _feature_curve(curve: dict[int, Result], unselected: Result) -> Figure:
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
