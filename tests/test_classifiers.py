import subprocess
import sys
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pytest
from sklearn.covariance import shrunk_covariance
from sklearn.metrics.pairwise import additive_chi2_kernel, chi2_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import texframe
from texframe_builtin.classifiers import svm, tuning
from texframe_builtin.classifiers.cholesky import solve_ridge


def create(spec):
    return texframe.get_registry().create("classifier", spec)


def problem(classes=4, each=20, features=12, seed=0):
    """Training rows, their classes, and new rows; the classes overlap."""
    rng = np.random.default_rng(seed)
    centres, y = rng.random((classes, features)), rng.permutation(np.arange(classes * each) % classes)
    return np.abs(centres[y] + rng.normal(0, 0.4, (len(y), features))) / 3, y, rng.random((300, features)) / 3


@pytest.mark.parametrize("gram_rows", [6000, 45])
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(
    ("name", "kernel"),
    [
        ("linear", "linear"),
        ("rbf", "rbf"),
        ("chi2", lambda a, b: chi2_kernel(a, b, gamma=2)),
        ("intersection", lambda a, b: np.minimum(a[:, None], b).sum(axis=2)),
    ],
)
def test_svm_predicts_as_svc_does(name, kernel, classes, gram_rows, monkeypatch):
    monkeypatch.setattr(svm, "MAX_GRAM_ROWS", gram_rows)
    X, y, new = problem(classes)
    expected = SVC(C=5, kernel=kernel, gamma=2, break_ties=True).fit(X, y).predict(new)
    assert np.mean(create(f"svm:C=5:kernel={name}:gamma=2").fit(X, y).predict(new) == expected) > 0.99


@pytest.mark.parametrize(("classes", "each", "gram_rows"), [(30, 3, 6000), (3, 30, 10)])
def test_svm_with_many_classes_or_no_kernel_matrix(classes, each, gram_rows, monkeypatch):
    monkeypatch.setattr(svm, "MAX_GRAM_ROWS", gram_rows)
    X, y, new = problem(classes, each)
    expected = SVC(C=50, kernel="linear", break_ties=True).fit(X, y).predict(new)
    assert np.mean(create("svm:C=50").fit(X, y).predict(new) == expected) > 0.98


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("name", "theirs"), [("svm", SVC(kernel="linear", break_ties=True)), ("linear-svm", LinearSVC(dual=False))]
)
def test_the_tuned_cost_is_a_grid_searchs(name, theirs, seed):
    X, y, _ = problem(seed=seed)
    X, y = X[y.argsort(kind="stable")], np.sort(y)
    folds = [tuple(split) for split in texframe.grouped_folds(y)]
    search = GridSearchCV(theirs, {"C": np.logspace(-1.1, 3.1, 8)}, cv=folds).fit(X, y)
    first_best = search.cv_results_["mean_test_score"].round(9).argmax()
    assert create(name).fit(X, y).best_params_["C"] == pytest.approx(search.param_grid["C"][first_best])


def test_the_cost_is_fixed_where_no_fold_is_possible():
    X, y, _ = problem(each=1)
    assert create("svm").fit(X, y).best_params_["C"] == tuning.UNTUNED_COST


@pytest.mark.parametrize("max_rows", [3000, 70])
def test_tuning_keeps_a_groups_rows_together(max_rows, monkeypatch):
    monkeypatch.setattr(tuning, "MAX_ROWS", max_rows)
    groups, seen = np.arange(24).repeat(9), []

    def prepare_for(rows):
        def prepare(train, test):
            seen.append((set(groups[rows[train]]), set(groups[rows[test]])))
            return lambda cost: groups[rows[test]] // 8

        return prepare

    tuning.choose_cost(groups // 8, groups, 0, prepare_for)
    assert len(seen) == 5
    assert all(not train & test and len(train | test) == 24 for train, test in seen)


@pytest.mark.parametrize("spec", ["svm", "svm:C=1", "linear-svm", "lda"])
def test_a_rare_class_does_not_vanish(spec):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [300, 6])
    fitted = create(spec).fit(rng.normal(y[:, None] * 0.12, 0.1, (306, 5)), y)
    assert fitted.predict(rng.normal(0.12, 0.1, (200, 5))).mean() > 0.6


@pytest.mark.parametrize("spec", ["svm", "linear-svm", "lda"])
def test_memory_is_not_quadratic_in_the_rows(spec):
    y = np.arange(100_000) % 4
    X = np.eye(4)[y] + np.random.default_rng(0).normal(0, 0.05, (len(y), 4))
    tracemalloc.start()
    fitted = create(spec).fit(X, y, groups=np.arange(len(y)) % 1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400e6
    assert fitted.score(X, y) == 1


@pytest.mark.parametrize("features", [12, 200])
def test_lda_is_the_textbooks(features):
    X, y, new = problem(features=features)
    X *= np.linspace(0.2, 3, features)
    X[:, 3::5] = 0  # empty bins
    means = np.stack([X[y == label].mean(axis=0) for label in range(4)])
    residuals, fitted = X - means[y], create("lda").fit(X, y)
    shrinkage = fitted.best_params_["shrinkage"]
    precision, offsets = (
        np.linalg.inv(shrunk_covariance(np.cov(residuals.T, bias=True), shrinkage)),
        new[:, None] - means,
    )
    np.testing.assert_array_equal(fitted.predict(new), (offsets @ precision * offsets).sum(axis=2).argmin(axis=1))


@pytest.mark.parametrize("size", [1, 63, 64, 65, 200])
def test_ridge_equations_are_solved_and_the_product_is_kept(size):
    rng = np.random.default_rng(size)
    rows, targets = rng.normal(size=(size, 40)), rng.normal(size=(size, 3))
    product = rows @ rows.T
    expected = np.linalg.solve(product + 0.3 * np.eye(size), targets)
    np.testing.assert_allclose(solve_ridge(product, 0.3, targets), expected, atol=1e-10)
    np.testing.assert_array_equal(product, rows @ rows.T)


@pytest.mark.parametrize(("k", "classes"), [(1, 4), (5, 2)])
def test_knn_by_chi_square(k, classes):
    X, y, new = problem(classes)
    X[X < 0.1], new[new < 0.1] = 0, 0
    theirs = KNeighborsClassifier(k, metric="precomputed").fit(-additive_chi2_kernel(X), y)
    np.testing.assert_array_equal(
        create(f"knn:k={k}").fit(X, y).predict(new), theirs.predict(-additive_chi2_kernel(new, X))
    )


with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "Estimator (LDA|KNN) does not inherit")  # on purpose, to spare the import
    each_check = parametrize_with_checks(
        [create(spec) for spec in ("svm", "svm:kernel=chi2:C=10", "linear-svm:C=1", "lda", "knn:k=3")]
    )


@pytest.mark.filterwarnings("ignore:Solver terminated early")
@each_check
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_lda_shrinks_more_where_the_covariance_is_only_noise():
    rng, y = np.random.default_rng(0), np.arange(150) % 3
    X = rng.normal(0, 0.2, (3, 100))[y] + rng.normal(size=(150, 100))
    assert create("lda").fit(X, y).best_params_["shrinkage"] == 0.7


def test_giving_values_up_early_does_not_change_the_choice():
    y, values, calls = np.arange(90) % 3, np.arange(1.0, 7), []
    for seed in range(30):
        wrong = np.random.default_rng(seed).random((len(values), len(y))) < 0.03

        def predict(test, value, wrong=wrong):
            calls.append(value)
            return (y + wrong[int(value) - 1])[test]

        chosen = tuning.choose(values, y, np.arange(90), seed, lambda _: lambda _, test: partial(predict, test))
        assert chosen == values[wrong.sum(axis=1).argmin()]
    assert len(calls) < 0.9 * 30 * 5 * len(values)


def test_folds_are_those_of_exact_arithmetic():
    """Each group of one class goes to a fold with the fewest of its class, and among those to the smallest."""
    for size in range(2, 10):
        groups = np.arange(60).repeat(size)
        folds = texframe.grouped_folds(groups % 3, groups, seed=size)
        order = np.random.default_rng(size).permutation(60).tolist()
        expected = [[] for _ in range(5)]
        for group in order:
            min(expected, key=lambda own: (sum(other % 3 == group % 3 for other in own), len(own))).append(group)
        assert [set(groups[test]) for _, test in folds] == list(map(set, expected))


def test_the_default_run_does_not_import_scikit_learn(folders, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "texframe", "run", folders, "--save", tmp_path / "m"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert ("texframe.models.training" in done.stderr, "sklearn" in done.stderr) == (True, False)


def test_lda_does_not_import_scipy():
    script = "import sys, numpy as np, texframe; lda = texframe.get_registry().create('classifier', 'lda'); "
    script += "lda.fit(np.random.default_rng(0).random((40, 5)), np.arange(40) % 2); print('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"


def test_many_rows_in_single_precision_and_in_chunks_give_the_same_model(textures, monkeypatch):
    expected = texframe.TextureClassifier("lbp:radii=1,2", splitter="local:n=4", recipe="patterns")
    expected = expected.fit(textures.images, textures.labels).model_.fitted.classifier
    monkeypatch.setattr("texframe.models.pipeline.MAX_DOUBLES", 0)
    monkeypatch.setattr("texframe.models.pipeline.CHUNK_VALUES", 500)
    monkeypatch.setattr("texframe_builtin.classifiers.lda.CHUNK_ROWS", 50)
    found = texframe.TextureClassifier("lbp:radii=1,2", splitter="local:n=4", recipe="patterns")
    found = found.fit(textures.images, textures.labels).model_.fitted.classifier
    assert 0 < np.abs(found.weights - expected.weights).max() < 1e-4 * np.abs(expected.weights).max()


@pytest.mark.parametrize(
    ("count", "options", "words"),
    [
        (8000, ["--operator", "lbp", "--classifier", "svm:kernel=chi2"], "6,000 rows from any two classes, not 6,400"),
        (200, ["--splitter", "local:n=49", "--classifier", "svm:kernel=chi2"], "not 7,840"),
        (25_000, ["--operator", "lbp:points=15:mapping=raw", "--classifier", "lda"], "not 20,000 × 32,768"),
    ],
)
def test_limits_refuse_before_any_image_is_read(count, options, words, cli, tmp_path):
    (tmp_path / "list.csv").write_text("path,label\n" + "".join(f"{at}.png,{at % 2}\n" for at in range(count)))
    cli("run", "list.csv", *options).refused(words)
