"""Doshi and Schaefer's genetic algorithm on DEAP. The operators act on the whole population, held in one matrix."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from deap import base, tools

from texframe import load_kernel, parallel_map
from texframe_builtin.selectors.information import Objective

if TYPE_CHECKING:
    from texframe_builtin.selectors import _population as _kernel
else:
    _kernel = load_kernel("texframe_builtin.selectors._population")

RANK_PRESSURE = 6  # a, in their equation 11
CHUNK = 2048
SPARSE = 8  # features available for each one chosen, beyond which summing pairs beats a matrix product


@dataclass(frozen=True)
class Settings:
    population: int
    generations: int
    uniformity: float = 0  # stop once the best Φ is this close to the mean
    patience: int | None = None  # or once this many generations have brought nothing better
    elite: int = 0
    mutation: float = 0
    greedy_start: bool = False
    swaps: bool = False


class Phi(base.Fitness):
    weights = (1.0,)


class FeatureSet:
    """An individual. Only a generation's best become objects."""

    def __init__(self, features: np.ndarray, phi: float) -> None:
        self.features, self.fitness = np.sort(features), Phi((phi,))

    def same_as(self, other: "FeatureSet") -> bool:
        return np.array_equal(self.features, other.features)


def evaluate(sets: np.ndarray, objective: Objective) -> np.ndarray:
    """Φ of every row."""
    relevance, redundancy = objective
    size, alive = sets.shape[1], np.zeros(len(relevance), bool)
    alive[sets] = True
    is_sparse = alive.sum() > SPARSE * size
    if is_sparse or alive.mean() > 0.8:
        alive[:] = True
    else:  # extinct features need no columns
        redundancy = redundancy[alive][:, alive]
    column_of = (alive.cumsum() - 1).astype(np.int32)

    def chunk_phi(start: int) -> np.ndarray:
        chunk = sets[start : start + CHUNK]
        if is_sparse:
            pairs = _kernel.pair_sums(chunk, redundancy)
        else:
            indicators = _kernel.indicators(chunk, column_of, len(redundancy))
            pairs = np.einsum("ij,ij->i", indicators @ redundancy, indicators)
        return relevance[chunk].mean(axis=1) - pairs / size**2

    return np.concatenate(list(parallel_map(chunk_phi, range(0, len(sets), CHUNK))))


def select_by_rank(phi: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Pairs of parents, by equation 11."""
    ranks = np.rint(len(phi) * np.expm1(RANK_PRESSURE * rng.random((count, 2))) / np.expm1(RANK_PRESSURE))
    return np.argsort(-phi, kind="stable").astype(np.int64)[np.minimum(ranks.astype(int), len(phi) - 1)]


def mutate(sets: np.ndarray, rate: float, features: int, rng: np.random.Generator) -> None:
    """Give a share of the sets one new feature in place of an old one."""
    rows = np.flatnonzero(rng.random(len(sets)) < rate)
    newcomers = rng.integers(features, size=len(rows))
    is_new = (sets[rows] != newcomers[:, None]).all(axis=1)
    sets[rows[is_new], rng.integers(sets.shape[1], size=is_new.sum())] = newcomers[is_new]


def make_toolbox(objective: Objective, size: int, settings: Settings, rng: np.random.Generator) -> base.Toolbox:
    features, toolbox = len(objective.relevance), base.Toolbox()
    toolbox.register("population", lambda count: _kernel.random_sets(count, size, features, rng.integers(2**63)))
    toolbox.register("evaluate", evaluate, objective=objective)
    toolbox.register("select", select_by_rank, rng=rng)
    toolbox.register("mate", lambda sets, parents: _kernel.children(sets, parents, features, rng.integers(2**63)))
    toolbox.register("mutate", mutate, rate=settings.mutation, features=features, rng=rng)
    toolbox.register("refine", _kernel.refine, relevance=objective.relevance, redundancy=objective.redundancy)
    return toolbox


def evolve(
    objective: Objective, size: int, settings: Settings, rng: np.random.Generator
) -> tuple[np.ndarray, tools.Logbook]:
    """The best set seen, and the log of the generations."""
    toolbox, logbook = make_toolbox(objective, size, settings, rng), tools.Logbook()
    hall = tools.HallOfFame(max(1, settings.elite), similar=FeatureSet.same_as)
    statistics = tools.Statistics()
    statistics.register("best", max)
    statistics.register("mean", lambda values: sum(values) / len(values))
    sets, stalled = toolbox.population(settings.population), 0
    if settings.greedy_start:
        sets[0] = objective.greedy(size)
    for generation in range(settings.generations + 1):
        phi, record = toolbox.evaluate(sets), hall[0].fitness.values[0] if generation else -np.inf
        leaders = np.argsort(-phi, kind="stable")[: 2 if settings.swaps else hall.maxsize]
        for leader in leaders:
            if settings.swaps:
                toolbox.refine(sets[leader])
            phi[leader] = objective.phi(np.sort(sets[leader]))
        hall.update([FeatureSet(sets[leader], phi[leader]) for leader in leaders])
        if settings.elite:
            weakest = np.argsort(phi, kind="stable")[: len(hall)]
            for row, member in zip(weakest, hall, strict=False):
                sets[row], phi[row] = member.features, member.fitness.values[0]
        logbook.record(generation=generation, **statistics.compile(phi.tolist()))
        stalled = 0 if hall[0].fitness.values[0] > record + 1e-9 else stalled + 1
        is_uniform = logbook[-1]["best"] - logbook[-1]["mean"] < settings.uniformity
        if is_uniform or stalled == settings.patience or generation == settings.generations:
            break
        sets = toolbox.mate(sets, toolbox.select(phi, len(sets)))
        toolbox.mutate(sets)
    return hall[0].features, logbook
