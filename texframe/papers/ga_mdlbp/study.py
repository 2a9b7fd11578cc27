"""Doshi and Schaefer's tables and figures 4 and 6."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from texframe.data.dataset import Dataset
from texframe.evaluation.draws import Protocol
from texframe.evaluation.result import Result
from texframe.evaluation.study import Study
from texframe.models.recipe import Recipe, resolve_all
from texframe.runtime.files import FilePath

TWO_RADII, THREE_RADII = "mdlbp:radii=1,3", "mdlbp"


class Row(NamedTuple):
    operator: str
    features: int | None  # kept by the GA
    tc10: float  # their Table 1
    tc12: float  # their Table 2


ROWS = [
    Row("lbp:radii=1,3", None, 95.81, 85.35),
    Row(TWO_RADII, None, 97.58, 90.76),
    Row(TWO_RADII, 20, 94.92, 86.10),
    Row(TWO_RADII, 30, 95.32, 88.43),
    Row(TWO_RADII, 40, 96.30, 88.68),
    Row("lbp:radii=1,3,5", None, 94.61, 86.18),
    Row(THREE_RADII, None, 95.34, 91.96),
    Row(THREE_RADII, 200, 94.71, 91.70),
    Row(THREE_RADII, 300, 95.21, 91.76),
    Row(THREE_RADII, 400, 95.26, 91.73),
]
CURVE, QUICK_CURVE = range(5, 100), (5, 10, 15, 20, 30, 40, 60, 80, 99)
# The training and test images of each problem. Both suites have the same 24 classes.
SUITES = {"tc10": [(480, 3840)], "tc12": [(480, 4320), (480, 4320)]}
OUTEX_CLASSES = {
    *(f"canvas{number:03}" for number in (1, 2, 3, 5, 6, 9, 11, 21, 22, 23, 25, 26, 31, 32, 33, 35, 38, 39)),
    *("tile005", "tile006", "carpet002", "carpet004", "carpet005", "carpet009"),
}


class Line(NamedTuple):
    """A row of their table, with our results."""

    row: Row
    published: float | None
    theirs: Result  # under the paper's settings
    ours: Result


@dataclass
class Reproduction:
    study: Study
    quick: bool
    lines: list[Line]
    curve: dict[int, Result]
    common_bins: list[int]  # chosen in every two-radius row, on every draw

    def rows(self) -> dict[str, list[dict[str, Any]]]:
        return {
            "their_settings": [line.theirs.to_dict() | {"published": line.published} for line in self.lines],
            "our_defaults": [line.ours.to_dict() | {"published": None} for line in self.lines],
            "curve": [result.to_dict() | {"published": None} for result in self.curve.values()],
        }


def complete_suite(dataset: Dataset) -> str | None:
    sizes = [(len(train), len(test)) for train, test in dataset.problems.values()]
    return next((name for name, own in SUITES.items() if sizes == own and set(dataset.labels) == OUTEX_CLASSES), None)


def reproduce(
    dataset: Dataset, protocol: Protocol, *, quick: bool, skip_bad: bool, journal: FilePath | None
) -> Reproduction:
    def recipe(operator: str, features: int | None, *, paper: bool) -> Recipe:
        preset = ":preset=paper" if paper and not quick else ""
        return Recipe(
            operator, selector=f"ga:features={features}{preset}" if features else "none", norm="l2" if paper else None
        )

    points = QUICK_CURVE if quick else CURVE
    table = [(recipe(*row[:2], paper=True), recipe(*row[:2], paper=False)) for row in ROWS]
    curve = {features: recipe(TWO_RADII, features, paper=True) for features in points}
    recipes = list(dict.fromkeys([*(each for pair in table for each in pair), *curve.values()]))
    study = Study(
        dataset, resolve_all(recipes, dataset.images), protocol.duplicates, skip_bad=skip_bad, journal=journal
    )
    result_of = dict(zip(recipes, study.run(protocol), strict=True))
    suite = complete_suite(study.dataset)
    lines = [
        Line(row, getattr(row, suite) / 100 if suite else None, result_of[theirs], result_of[ours])
        for row, (theirs, ours) in zip(ROWS, table, strict=True)
    ]
    if not suite:
        study.notes.append("no published figures are shown: they hold for the complete Outex TC10 and TC12 only")
    selecting = [line.theirs for line in lines if line.row.operator == TWO_RADII and line.row.features]
    common = set.intersection(*(set(outcome.selected or ()) for result in selecting for outcome in result.outcomes))
    return Reproduction(study, quick, lines, {count: result_of[each] for count, each in curve.items()}, sorted(common))
