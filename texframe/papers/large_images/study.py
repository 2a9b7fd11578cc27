"""Gadermayr and Uhl's figures 3 to 6: accuracy against the number of parts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from texframe.core.errors import InputError
from texframe.data.dataset import Dataset
from texframe.data.groups import linked_groups
from texframe.evaluation.draws import Protocol, TooFewImages
from texframe.evaluation.result import Result
from texframe.evaluation.study import Study
from texframe.models.folds import groups_by_class
from texframe.models.pipeline import Pipeline
from texframe.models.recipe import Recipe
from texframe.runtime.files import FilePath

KYLBERG_NAME = re.compile(r"(.+-[a-z])-p\d+", re.IGNORECASE)
TUNED = "tuned"


class Setting(NamedTuple):
    operator: str
    splitter: str
    cost: str
    strategy: str
    parts: int

    def recipe(self) -> Recipe:
        classifier = "linear-svm" if self.cost == TUNED else f"linear-svm:C={self.cost}"
        if self.parts == 1:  # one part is no split, whatever the splitter and the strategy
            return Recipe(self.operator, classifier=classifier, norm="l2")
        return Recipe(self.operator, f"{self.splitter}:n={self.parts}", self.strategy, classifier=classifier, norm="l2")


@dataclass(frozen=True)
class Design:
    """The paper's whole experiment, unless narrowed."""

    operators: Sequence[str] = ("mrlbp", "ltp")
    splitters: Sequence[str] = ("local", "periodic")
    costs: Sequence[str] = ("1", TUNED)
    strategies: Sequence[str] = ("is", "isr", "es", "ts", "tsr")
    parts: Sequence[int] = tuple(k * k for k in range(1, 11))
    sizes: Sequence[int] = (5, 10, 20, 40)
    repeats: int = 32

    @property
    def settings(self) -> list[Setting]:
        axes = self.operators, self.splitters, self.costs, self.strategies, sorted({1, *self.parts})
        return [Setting(*choice) for choice in product(*axes)]

    def workload(self, pipelines: Sequence[Pipeline], dataset: Dataset) -> str:
        fits = (
            len({(each.training_key, each.specs["classifier"]) for each in pipelines}) * len(self.sizes) * self.repeats
        )
        largest = len(set(dataset.labels)) * max(self.sizes) * max(self.parts)
        return (
            f"{len(pipelines):,} configurations × {len(self.sizes)} training sizes × {self.repeats} draws: "
            f"{fits:,} fits, on up to {largest:,} parts each"
        )


BRIEF = replace(Design(), parts=(1, 4, 9, 25), sizes=(5, 20), repeats=2)


@dataclass
class Curves:
    study: Study
    design: Design
    results: dict[int, dict[Setting, Result]]  # by training images a class

    def rows(self) -> list[dict[str, Any]]:
        return [result.to_dict() for results in self.results.values() for result in dict.fromkeys(results.values())]


def pipelines_for(design: Design) -> dict[Setting, Pipeline]:
    distinct: dict[tuple[str, ...], Pipeline] = {}
    resolved = {setting: setting.recipe().resolve() for setting in design.settings}
    return {setting: distinct.setdefault(tuple(each.specs.values()), each) for setting, each in resolved.items()}


def source_samples(study: Study) -> np.ndarray:
    """Groups that also keep each of Kylberg's source samples on one side, for the classes that have several."""
    names = [KYLBERG_NAME.match(Path(path).name) for path in study.dataset.paths]
    y, groups = study.features.y, study.features.groups
    if not all(names):
        return groups
    samples = np.unique([name[1].lower() for name in names if name], return_inverse=True)[1]
    has_several = groups_by_class(y, samples) > 1
    study.notes.append(
        f"{has_several.sum()} of {len(has_several)} classes have several source samples; "
        "only those are trained and tested on different samples"
    )
    return linked_groups(
        groups.tolist(), [sample if has_several[label] else None for sample, label in zip(samples, y, strict=True)]
    )


def reproduce(
    dataset: Dataset,
    design: Design,
    pipeline_of: dict[Setting, Pipeline],
    *,
    seed: int,
    skip_bad: bool,
    journal: FilePath | None,
    on_start: Callable[[list[str]], None],
) -> Curves:
    study = Study(dataset, list(dict.fromkeys(pipeline_of.values())), "exact", skip_bad=skip_bad, journal=journal)
    samples, plans, skipped = source_samples(study), {}, []
    for size in sorted(set(design.sizes)):
        protocol = Protocol(train_per_class=size, repeats=design.repeats, seed=seed, duplicates="exact")
        try:
            plans[size] = protocol, study.draws(protocol, samples)
        except TooFewImages as reason:
            skipped.append(f"skipped {size} training images a class, since {reason}")
    if not plans:
        raise InputError(skipped[0])
    study.notes += skipped
    on_start(study.notes)
    results = {}
    for size, plan in plans.items():
        result_of = dict(zip(study.pipelines, study.run(*plan), strict=True))
        results[size] = {setting: result_of[pipeline] for setting, pipeline in pipeline_of.items()}
    return Curves(study, design, results)
