from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import mutual_info_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import texframe
from texframe_builtin.selectors import evolution
from texframe_builtin.selectors.information import equal_width_bins, objective_of


def create(spec):
    return texframe.get_registry().create("selector", spec)


def problem(samples, features, seed=0):
    """Noisy mixtures of a few class-dependent causes, so that features are both relevant and redundant."""
    rng = np.random.default_rng(seed)
    y = np.arange(samples) % 5
    causes = rng.normal(size=(5, 6))[y] + rng.normal(size=(samples, 6))
    return np.abs(causes @ rng.normal(size=(6, features)) + rng.normal(size=(samples, features))) ** 2, y


def objective(X, y):
    return objective_of(equal_width_bins(X, np.arange(X.shape[1])), y)


@pytest.mark.parametrize(("samples", "features"), [(7, 3), (101, 70), (3000, 5)])
def test_mutual_information_is_scikit_learns(samples, features):
    X, y = problem(samples, features)
    binned = [np.digitize(column, np.linspace(column.min(), column.max(), 16)[1:-1]) for column in X.T]
    relevance, redundancy = objective(X, y)
    np.testing.assert_allclose(relevance, [mutual_info_score(column, y) for column in binned], atol=1e-9)
    for row in (0, features - 1):
        np.testing.assert_allclose(
            redundancy[row], [mutual_info_score(binned[row], other) for other in binned], atol=1e-6
        )
    np.testing.assert_array_equal(redundancy, redundancy.T)


@pytest.mark.parametrize(("size", "count"), [(3, 200), (30, 200), (30, 1)])
def test_a_populations_fitness_is_equations_9_and_10(size, count):
    relevance, redundancy = target = objective(*problem(80, 70))
    sets = np.argsort(np.random.default_rng(0).random((count, 70)))[:, :size].astype(np.int32)
    expected = [relevance[chosen].mean() - redundancy[np.ix_(chosen, chosen)].mean() for chosen in sets]
    np.testing.assert_allclose(evolution.evaluate(sets, target), expected, atol=1e-5)


def test_children_draw_distinct_features_from_their_parents():
    rng = np.random.default_rng(0)
    toolbox = evolution.make_toolbox(objective(*problem(30, 40)), 12, evolution.Settings(50, 1), rng)
    sets, parents = toolbox.population(50), rng.integers(50, size=(300, 2))
    for child, (first, second) in zip(toolbox.mate(sets, parents), sets[parents], strict=True):
        assert len(set(child)) == 12
        assert {*first} & {*second} <= {*child} <= {*first, *second}


def test_parents_are_drawn_by_equation_11():
    ranks = 999 - evolution.select_by_rank(np.arange(1000.0), 50_000, np.random.default_rng(0))
    assert np.median(ranks) == pytest.approx(1000 * np.expm1(3) / np.expm1(6), abs=2)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("settings", ["greedy_start=false:swaps=false", "preset=paper"])
def test_evolution_alone_finds_the_brute_force_optimum(settings, seed):
    X, y = problem(150, 22, seed)
    sets = np.array(list(combinations(range(22), 5)))
    relevance, redundancy = objective(X, y)
    best = sets[(relevance[sets].mean(axis=1) - redundancy[sets[:, :, None], sets[:, None]].mean(axis=(1, 2))).argmax()]
    selector = create(f"ga:features=5:{settings}:random_state={seed}").fit(X, y)
    assert selector.get_support(indices=True).tolist() == best.tolist()
    assert selector.logbook_[-1]["mean"] > selector.logbook_[0]["mean"]


def test_no_single_swap_improves_the_default():
    X, y = problem(100, 30)
    selector, target = create("ga:features=8:random_state=0").fit(X, y), objective(X, y)
    chosen = set(selector.get_support(indices=True))
    swapped = [np.array([*chosen - {out}, into]) for out in chosen for into in set(range(30)) - chosen]
    assert selector.phi_ >= max(map(target.phi, swapped)) - 1e-7


@pytest.mark.parametrize("seed", range(3))
def test_the_default_is_as_good_as_the_others(seed):
    X, y = problem(200, 120, seed)
    ours, *others = (
        create(spec).fit(X, y).phi_ for spec in ("ga:random_state=0", "mrmr", "ga:preset=paper:random_state=0")
    )
    assert ours >= max(others) - 0.0005


def test_greedy_starts_with_the_most_relevant_and_passes_over_its_twin():
    X, y = problem(200, 10)
    best = objective(X, y).relevance.argmax()
    chosen = create("mrmr:features=2").fit(np.c_[X, X[:, best]], y).get_support(indices=True)
    assert best in chosen
    assert 10 not in chosen


@pytest.mark.parametrize("name", ["ga", "mrmr"])
@pytest.mark.parametrize(
    ("features", "varying", "constant"), [("3", 3, 0), ("40%", 4, 0), ("0.5", 5, 0), ("8", 6, 2), ("100%", 6, 4)]
)
def test_counts_shares_and_constant_features(name, features, varying, constant):
    X, y = problem(50, 6)
    support = create(f"{name}:features={features}").fit(np.c_[np.ones((50, 4)), X], y).get_support()
    assert (support[4:].sum(), support[:4].sum()) == (varying, constant)


@parametrize_with_checks([create("ga:random_state=0"), create("ga:preset=paper:random_state=0"), create("mrmr")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
