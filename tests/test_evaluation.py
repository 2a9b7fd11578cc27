"""Draws, strategies, leaks and what a study shares."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

import texframe
from texframe import Dataset, DecisionRule, Protocol, Recipe
from texframe.evaluation import study, trials
from texframe.features import runs
from texframe.models.fitted import FittedPipeline, Reduction
from texframe.models.fitting import Fitting
from texframe.models.recipe import resolve_all
from texframe.models.strategies import STRATEGIES, Rows
from texframe_builtin.operators.lbp import LBP
from texframe_builtin.selectors import information

HALVES = {"given": (range(0, 40, 2), range(1, 40, 2))}


def spy(monkeypatch, owner, name):
    """Records each call's arguments and result."""
    original, calls = getattr(owner, name), []

    def recorded(*arguments, **options):
        calls.append((arguments, original(*arguments, **options)))
        return calls[-1][1]

    monkeypatch.setattr(owner, name, recorded)
    return calls


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("protocol", [Protocol(repeats=2), Protocol(folds=3), Protocol(train_per_class=3, repeats=3)])
def test_no_draw_divides_a_group(protocol, seed):
    rng = np.random.default_rng(seed)
    y, groups = rng.permutation(np.arange(90) % 3), rng.integers(40, size=90)
    draws = replace(protocol, seed=seed).draws(y, groups, "abc", {})
    for train, test, *_ in draws:
        assert not set(groups[train]) & set(groups[test])
        assert not protocol.train_per_class or np.bincount(y[train]).tolist() == [3, 3, 3]
    if not protocol.train_per_class:
        assert (np.bincount(np.concatenate([draw.test for draw in draws])) == protocol.repeats).all()


def test_folds_are_stratified_and_depend_on_the_seed():
    y = np.repeat([0, 1, 2], [50, 10, 5])
    first, second = (Protocol(seed=seed).draws(y, np.arange(65), "abc", {}) for seed in (0, 1))
    assert [np.bincount(y[draw.test]).tolist() for draw in first] == [[10, 2, 1]] * 5
    assert first[0].test.tolist() != second[0].test.tolist()


def test_identical_images_and_groups_share_a_fold(textures):
    groups = [None] * 80
    groups[0] = groups[41] = "sheet"
    result = texframe.evaluate(Dataset(textures.images * 2, textures.labels * 2, groups), Recipe("lbp"))
    fold_of = np.empty(80)
    for fold, draw in enumerate(result.draws):
        fold_of[draw.test] = fold
    assert (fold_of[:40] == fold_of[40:]).all()
    assert fold_of[0] == fold_of[1]


def test_duplicates_across_a_given_split_are_counted(textures):
    dataset = textures.subset(range(0, 40, 2)).tested_on(textures.subset([0, 1, 10, 11, 13]))
    assert texframe.evaluate(dataset, Recipe("lbp")).to_dict()["duplicates"] == 2


@pytest.mark.parametrize(
    "recipe",
    [
        *(
            Recipe("mdlbp:radii=1,2", "local:n=4", strategy, selector)
            for strategy in STRATEGIES
            for selector in ("none", "mrmr", "ga")
        ),
        Recipe("lbp", selector="ga:preset=paper", classifier="linear-svm"),
        Recipe("var+haralick", selector="percentile:percentile=50", classifier="svm:kernel=rbf"),
        Recipe("textons:words=8+lbp", copies="0.8x"),
        Recipe(),
    ],
    ids=lambda recipe: f"{recipe.strategy}-{recipe.selector}",
)
def test_the_test_images_change_nothing_that_is_fitted(recipe, textures, monkeypatch):
    fits, rng = spy(monkeypatch, Fitting, "fit_classifier"), np.random.default_rng(0)
    scrambled = [
        rng.integers(0, 9, (90, 85), np.uint8) if at % 2 else image for at, image in enumerate(textures.images)
    ]
    relabelled = ["sand" if at % 2 else label for at, label in enumerate(textures.labels)]
    real = texframe.evaluate(Dataset(textures.images, textures.labels, problems=HALVES), recipe)
    other = texframe.evaluate(Dataset(scrambled, relabelled, problems=HALVES), recipe)
    assert pickle.dumps(fits[0][1]) == pickle.dumps(fits[1][1])
    assert real.accuracy > 0.7
    assert real.outcomes[0].predicted != other.outcomes[0].predicted


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, groups=None):
        Recorder.trained, Recorder.groups = X, groups
        return self

    def predict(self, X):
        Recorder.asked = X
        return np.zeros(len(X), int)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_what_each_strategy_trains_on_and_decides_from(strategy, textures):
    dataset = Dataset(textures.images, textures.labels, problems=HALVES)
    result = texframe.evaluate(dataset, Recipe("lbp", "local:n=4", strategy, classifier=Recorder()))
    norm = "l2" if strategy in ("ts", "tsr", "es") else "hellinger"
    parts = texframe.extract(textures.images, "lbp", splitter="local:n=4", norm=norm)
    whole = texframe.extract(textures.images, "lbp", norm=norm)
    trained = {"es": whole, "concat": parts.reshape(40, -1)}.get(strategy, parts)[::2]
    asked = {"mean": parts.mean(axis=1), "ts": whole, "tsr": whole, "concat": parts.reshape(40, -1)}.get(
        strategy, parts
    )[1::2]
    assert result.specs["norm"] == norm
    np.testing.assert_allclose(Recorder.asked, asked.reshape(-1, asked.shape[-1]))
    assert len(set(Recorder.groups)) == 20
    if strategy in ("isr", "tsr"):
        picks = (Recorder.trained[:, None] == trained).all(axis=2)
        assert picks.any(axis=1).all()
        assert picks.any(axis=0).all()
    else:
        np.testing.assert_allclose(Recorder.trained, trained.reshape(-1, trained.shape[-1]))


def test_an_empty_part_neither_trains_nor_votes(textures):
    dataset = Dataset(textures.images, textures.labels, masks=[np.indices((80, 80))[0] < 35] * 40, problems=HALVES)
    texframe.evaluate(dataset, Recipe("lbp", "local:n=4", "is", classifier=Recorder()))
    assert len(Recorder.trained) == len(Recorder.asked) == 20 * 2


@pytest.mark.parametrize("strong", [0, 1])
def test_the_majority_wins_and_a_tie_goes_to_the_larger_score(strong):
    fitted, weak = FittedPipeline(Reduction(), DecisionRule("classes", np.zeros(2), np.eye(2)), 2, 2), 1 - strong
    loud, quiet = 9 * np.eye(2)[strong], np.eye(2)[weak]
    winners, _ = fitted.decide(Rows(np.array([quiet, loud, quiet, loud, quiet]), np.array([0, 0, 1, 1, 1])))
    assert winners.tolist() == [strong, weak]


def test_any_number_of_jobs_gives_the_same_result(textures):
    recipes = [Recipe("mdlbp", "local:n=4", "isr", "ga", "linear-svm"), Recipe("lbp"), Recipe()]
    outcomes = [
        [
            [outcome[:4] for outcome in result.outcomes]
            for result in texframe.compare(textures, recipes, Protocol(2), n_jobs=n_jobs)
        ]
        for n_jobs in (1, 2, 5)
    ]
    assert outcomes[0] == outcomes[1] == outcomes[2]


def test_a_comparison_shares_its_work_and_equals_separate_runs(textures, monkeypatch):
    splitters, selectors = ("none", "local:n=4"), ("mrmr", "ga", "ga:features=5")
    recipes = [Recipe("lbp:radii=1,2", a, None, b, c) for a in splitters for b in selectors for c in ("svm:C=9", "lda")]
    alone = [texframe.evaluate(textures, recipe, Protocol(2)) for recipe in recipes]
    decoded, coded = spy(monkeypatch, runs, "load_forms"), spy(monkeypatch, LBP, "codes_on")
    matrices = spy(monkeypatch, information, "_objective")
    together = {tuple(each.specs.values()): each for each in texframe.compare(textures, recipes, Protocol(2))}
    assert (len(decoded), sum(canvas.count for (_, canvas, _), _ in coded), len(matrices)) == (40, 40, 2 * 2)
    for result in alone:
        np.testing.assert_array_equal(result.confusion, together[tuple(result.specs.values())].confusion)


@pytest.mark.parametrize(("change", "trials_left"), [(None, 2), ("image", 4), ("label", 4), ("seed", 4), ("option", 4)])
def test_an_interrupted_study_resumes_but_never_from_a_stale_row(change, trials_left, textures, tmp_path, monkeypatch):
    recipes, started = [Recipe("lbp"), Recipe("ltp")], []

    def interrupted(trial, **options):
        started.append(trial)
        if len(started) > 2:
            raise KeyboardInterrupt
        return trials.run_trial(trial, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(study, "run_trial", interrupted)
        texframe.compare(textures, recipes, Protocol(2), n_jobs=1, resume_in=tmp_path)
    changed, protocol = textures.subset(range(40)), Protocol(2, seed=int(change == "seed"))
    if change == "image":
        changed.images[7] = changed.images[7] // 2
    elif change == "label":
        changed.labels[0] = "veins"
    elif change == "option":
        recipes[0] = Recipe("lbp", norm="l2")
    expected, done = texframe.compare(changed, recipes, protocol), spy(monkeypatch, study, "run_trial")
    resumed = texframe.compare(changed, recipes, protocol, resume_in=tmp_path)
    assert len(done) == trials_left
    assert [result.confusion.tolist() for result in resumed] == [result.confusion.tolist() for result in expected]
    assert len(list(tmp_path.glob("*.json"))) == (change is not None)


def test_balanced_accuracy_weighs_classes_equally(textures):
    result = texframe.evaluate(textures.subset(range(15)), Recipe("lbp", classifier=Recorder()))
    assert (result.accuracy, result.balanced_accuracy) == (pytest.approx(1 / 3), 0.5)


def test_defaults_depend_on_whether_an_operator_is_given():
    best, plain = (pipeline.specs for pipeline in resolve_all([Recipe(), Recipe("lbp")], []))
    assert (best["classifier"], best["copies"]) == ("lda", "0.75x,1.33x,22.5deg")
    assert [plain[name] for name in ("splitter", "selector", "classifier", "copies")] == ["none", "none", "svm", "none"]


def test_features_kept_in_temporary_files_give_the_same_result(textures, monkeypatch):
    expected = texframe.evaluate(textures, Recipe("lbp", "local:n=4")).outcomes
    monkeypatch.setattr("texframe.features.stream.MAX_BYTES_IN_MEMORY", 0)
    spilled = texframe.evaluate(textures, Recipe("lbp", "local:n=4")).outcomes
    assert [outcome[:4] for outcome in spilled] == [outcome[:4] for outcome in expected]


def test_predictions_fit_each_draw_once_and_calibrate_it_on_five_folds(cli, folders, monkeypatch):
    fits = spy(monkeypatch, Fitting, "fit_classifier")
    cli("run", folders, "--operator", "lbp", "--classifier", "lda", "--folds", 2, "--predictions", "p.csv")
    assert len(fits) == 2 * (1 + 5)
