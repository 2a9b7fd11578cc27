"""The study's results as rows of text."""

from texframe.papers.ga_mdlbp.study import QUICK_CURVE, TWO_RADII, Reproduction
from texframe.reports.tables import percent
from texframe.reports.text import TextTable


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
    search = "the default ga, for speed" if reproduction.quick else "ga:preset=paper"
    pooled = " Each is pooled, then by problem." if problems else ""
    caption = f"Accuracy in %. Their settings: l2 and {search}. Ours: hellinger and ga.{pooled}"
    return TextTable(f"Doshi and Schaefer's table on {reproduction.study.dataset.name}", header, rows, 1, caption)


def feature_curve(reproduction: Reproduction) -> TextTable:
    points = {count: result for count, result in reproduction.curve.items() if count in QUICK_CURVE}
    row = ["Accuracy %", *(f"{100 * result.accuracy:.1f}" for result in points.values())]
    return TextTable(f"{TWO_RADII} under their settings", ["Features", *map(str, points)], [row], 1)
