"""Equal recipes are seldom called different, and different ones often are."""

from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import texframe
from texframe import Protocol, Recipe, Result
from texframe.evaluation.outcome import Outcome
from texframe.evaluation.significance import _sign_flip_test, mark_differences, paired_p_value, verdict

DESIGNS = {
    "twenty images": (20, 1, 0.5, Protocol()),
    "three folds": (75, 1, 0.5, Protocol(3)),
    "repeated folds": (40, 1, 0.5, Protocol(repeats=4)),
    "groups of six": (16, 6, 0.5, Protocol()),
    "a rare class": (100, 1, 0.1, Protocol()),
    "one small training set": (200, 1, 0.5, Protocol(train_per_class=10)),
    "small training sets": (100, 1, 0.5, Protocol(train_per_class=5, repeats=8)),
}


def result_of(scores, y, groups, protocol, draws, metric="accuracy"):
    fields = {"n_selected": 0, "selected": None, "details": {}, "curve": None, "seconds": 0}
    outcomes = [
        Outcome.of(each.argmax(axis=1), each, y[draw.test], **fields) for each, draw in zip(scores, draws, strict=True)
    ]
    described = SimpleNamespace(features=SimpleNamespace(y=y, groups=groups), classes=np.arange(2))
    return Result(protocol, described, draws, outcomes, [], metric, None, {}, {})


def share_called_different(design, signals, metric, studies):
    """Each recipe is the nearest class mean, on five features of its own that carry its signal."""
    n_groups, size, share, protocol = DESIGNS[design]
    rng, groups = np.random.default_rng(0), np.arange(n_groups * size) // size
    y = (groups < n_groups * share).astype(int)
    draws, called = protocol.draws(y, groups, [0, 1], {}), 0
    for _ in range(studies):
        results = []
        for signal in signals:
            X = rng.normal(size=(n_groups, 5))[groups] + rng.normal(0, 0.3, (len(y), 5)) + signal * y[:, None]
            means = [
                np.stack([X[draw.train][y[draw.train] == label].mean(axis=0) for label in (0, 1)]) for draw in draws
            ]
            scores = [
                -np.square(X[draw.test, None] - each).sum(axis=2) for draw, each in zip(draws, means, strict=True)
            ]
            results.append(result_of(scores, y, groups, protocol, draws, metric))
        mark_differences(results)
        called += "worse" in map(verdict, results)
    return called / studies


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("metric", "signal"), [("balanced", 0), ("accuracy", 0.6), ("auc", 0.2)])
def test_equal_recipes_are_called_different_at_most_about_5_percent_of_the_time(design, metric, signal):
    assert share_called_different(design, [signal] * 2, metric, 150) <= 0.06


def test_nor_more_often_among_many_rows():
    assert share_called_different("three folds", [0.3] * 6, "balanced", 100) <= 0.05


@pytest.mark.parametrize("design", ["repeated folds", "small training sets", "one small training set"])
def test_a_large_difference_is_found(design):
    assert share_called_different(design, [1.5, 0.1], "balanced", 30) > 0.8


def test_one_more_right_in_each_of_three_folds_is_within_chance():
    y, protocol = np.arange(75) % 2, Protocol(3)
    draws = protocol.draws(y, np.arange(75), [0, 1], {})
    first, second = (
        result_of(
            [np.eye(2)[y[draw.test] ^ (np.arange(25) >= right)] for draw in draws], y, np.arange(75), protocol, draws
        )
        for right in (24, 23)
    )
    assert [hits.sum() for hits in first.hits + second.hits] == [24] * 3 + [23] * 3
    assert paired_p_value(first, second) == pytest.approx(0.25)


def test_the_sign_flip_test_equals_a_count_of_all_flips():
    differences = np.array([32, -5, 11, 11, 0, 7, -20, 16, 9, 1])
    sums = np.array(list(product([-1, 1], repeat=10))) @ differences
    assert _sign_flip_test(differences / 7, 1) == pytest.approx(np.mean(np.abs(sums) >= differences.sum()))


def test_paired_tests_against_scipy():
    data, recipes = (
        texframe.load_dataset(),
        [Recipe(each, classifier="lda") for each in ("mdlbp", "lbp", "lbp:radii=2")],
    )
    best, second, third = texframe.compare(data, recipes, Protocol(repeats=2))
    corrected = stats.ttest_rel(best.accuracies, third.accuracies).statistic / np.sqrt(1 + 10 * 72 / 288)
    assert paired_p_value(best, third) == pytest.approx(2 * stats.t.sf(corrected, 9))
    assert min(second.p_value, third.p_value) == pytest.approx(
        3 * min(paired_p_value(best, each) for each in (second, third))
    )
    assert (best.p_value, paired_p_value(best, best)) == (None, 1)
    best, other = texframe.compare(replace(data, problems={"given": (range(0, 360, 2), range(1, 360, 2))}), recipes[:2])
    wins, losses = (best.hits[0] & ~other.hits[0]).sum(), (other.hits[0] & ~best.hits[0]).sum()
    assert other.p_value == pytest.approx(stats.binomtest(wins, wins + losses).pvalue, abs=1e-14)
