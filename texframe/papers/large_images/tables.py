"""The study's results as rows of text."""

from texframe.papers.large_images.study import TUNED, Curves
from texframe.reports.text import TextTable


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
