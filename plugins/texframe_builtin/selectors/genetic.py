"""Genetic minimum-redundancy, maximum-relevance selection."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np

from texframe import Between, Curve, InputError
from texframe_builtin.selectors.base import Features, InformationSelector
from texframe_builtin.selectors.evolution import Settings, evolve
from texframe_builtin.selectors.information import Objective

MAX_GENES = 2**28  # a gigabyte for each generation
PRACTICAL = Settings(population=64, generations=80, patience=5, elite=2, mutation=0.5, greedy_start=True, swaps=True)
UNAIDED_PATIENCE = 30  # without swaps, a generation improves far less


class GeneticSelector(InformationSelector):
    """Genetic search for relevant, non-redundant features (Doshi and Schaefer).

    Parameters
    ----------
    preset : str
        paper evolves 200 random sets for each feature kept, by crossover alone, until they are alike. The default has
        a small population, elitism, mutation, a greedy start and swaps, and stops when it no longer improves.
    population : int or None
        The number of sets, in place of the preset's.
    generations : int
        The most that are bred.
    greedy_start : bool or None
        Whether the greedy mRMR set is in the first generation, in place of the preset's choice.
    swaps : bool or None
        Whether each generation's best sets are refined by single swaps, in place of the preset's choice.
    random_state : int or None
        The seed; by default that of the run.

    Attributes
    ----------
    logbook_ : deap.tools.Logbook
        The best and the mean Φ of each generation.
    curve_ : Curve
        The same, for reports.
    """

    def __init__(
        self,
        features: Features = "40%",
        preset: Literal["default", "paper"] = "default",
        population: Annotated[int, Between(4)] | None = None,
        generations: Annotated[int, Between(0)] = 80,
        greedy_start: bool | None = None,
        swaps: bool | None = None,
        random_state: Annotated[int, Between(0)] | None = None,
    ) -> None:
        self.features = features
        self.preset = preset
        self.population = population
        self.generations = generations
        self.greedy_start = greedy_start
        self.swaps = swaps
        self.random_state = random_state

    def search(self, objective: Objective, count: int) -> np.ndarray:
        settings = Settings(200 * count, self.generations, uniformity=0.002) if self.preset == "paper" else PRACTICAL
        given = {name: getattr(self, name) for name in ("population", "generations", "greedy_start", "swaps")}
        settings = replace(settings, **{name: value for name, value in given.items() if value is not None})
        if settings.patience and not settings.swaps:
            settings = replace(settings, patience=UNAIDED_PATIENCE)
        if settings.population * count > MAX_GENES:
            raise InputError(
                f"ga: {settings.population:,} sets of {count:,} features are too large for memory "
                f"(the limit is {MAX_GENES:,} in all); set a smaller population="
            )
        chosen, self.logbook_ = evolve(objective, count, settings, np.random.default_rng(self.random_state))
        lines = {f"{name} set": self.logbook_.select(name) for name in ("best", "mean")}
        self.curve_ = Curve("The genetic search", "Generation", "Φ = relevance − redundancy (nats)", lines)
        return chosen
