"""texframe inside scikit-learn."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from threadpoolctl import threadpool_info, threadpool_limits

import texframe
from texframe import InputError, TextureClassifier, TextureFeatures
from texframe.runtime.threads import settings_for_fitting
from texframe_builtin.operators.lbp import LBP
from texframe_builtin.splitters.grids import Local


def test_stacks_lists_paths_and_series_are_the_same_images(textures, folders):
    paths = [folders / label / f"{at:02}.png" for at, label in enumerate(textures.labels)]
    expected = texframe.extract(textures.images, "lbp")
    for images in (
        np.stack(textures.images),
        paths,
        np.array(paths, str),
        pd.Series(paths, index=range(40, 0, -1)),
        iter(paths),
    ):
        np.testing.assert_array_equal(TextureFeatures("lbp").fit(paths).transform(images), expected)


def test_a_pipeline_cross_validates_on_a_ragged_list(textures):
    ragged = [image[: 60 + at % 20] for at, image in enumerate(textures.images)]
    assert (
        cross_val_score(make_pipeline(TextureFeatures("lbp:radii=1,3"), SVC(C=100)), ragged, textures.labels).mean()
        > 0.9
    )


@pytest.mark.parametrize("operator", ["lbp", LBP()])
def test_a_grid_search_reaches_into_specs_and_objects(operator, textures):
    grid = {"operator__radii": [(1,), (1, 3)], "classifier__C": [10]}
    search = GridSearchCV(TextureClassifier(operator), grid, cv=2, error_score="raise").fit(
        textures.images, textures.labels
    )
    assert search.best_estimator_.operator.radii == search.best_params_["operator__radii"]
    assert search.best_estimator_.model_.specs["classifier"] == "svm:C=10"
    assert search.best_score_ > 0.9
    assert operator in ("lbp", LBP())


def test_bad_parameters_fail_at_fit_and_not_before(textures):
    estimator = clone(TextureFeatures("lbp").set_params(operator__radii=-1))
    with pytest.raises(InputError, match="radii must be"):
        estimator.fit(textures.images)
    with pytest.raises(NotFittedError):
        TextureClassifier().predict(textures.images)


@pytest.mark.parametrize(
    "labels", [np.arange(40) // 10 * 7, np.arange(40) < 10, pd.Series(list("wxyz") * 10).sort_values()]
)
def test_objects_as_components_and_labels_of_any_type(labels, textures):
    steps = {"splitter": Local(4), "selector": SelectKBest(k=8), "classifier": GaussianNB()}
    fitted = clone(TextureClassifier(LBP(radii=[1, 2]), **steps)).fit(textures.images, labels)
    restored = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(restored.predict_proba(textures.images), fitted.predict_proba(textures.images))
    assert restored.score(textures.images, labels) > 0.9
    assert not hasattr(steps["classifier"], "theta_")


def test_pandas_output_names_radius_pattern_and_part(textures):
    frame = (
        TextureFeatures("lbp:radii=1,3", splitter="local:n=4")
        .set_output(transform="pandas")
        .fit_transform(textures.images)
    )
    expected = texframe.extract(textures.images, "lbp:radii=1,3", splitter="local:n=4")
    np.testing.assert_array_equal(frame["part2_lbp_r3=00000111"], expected[:, 2, 13])
    assert frame.columns.is_unique


def test_a_joined_descriptor_neither_drowns_nor_is_drowned(textures):
    features = TextureFeatures("lbp+haralick")
    vectors = features.fit_transform(textures.images)
    assert vectors[:, :10].var(axis=0).sum() == pytest.approx(vectors[:, 10:].var(axis=0).sum())
    np.testing.assert_array_equal(features.transform(textures.images[:3]), vectors[:3])


NOTEBOOK = """
import texframe
from sklearn.model_selection import cross_val_score

data = texframe.load_dataset().subset(range(150, 210))
for version in (0, 1):
    class Bright(texframe.PatternOperator):
        margin, bins, factor = 1, (2,), version
        def codes(self, image):
            return [(image[1:-1, 1:-1] > image[:-2, :-2] + 20) * self.factor]

    texframe.get_registry().register("operator", "bright", Bright, replace=True)
    model = texframe.TextureClassifier("bright", classifier="lda", n_jobs=2)
    print(*(cross_val_score(model, data.images, data.labels, cv=2, n_jobs=n).mean() for n in (1, 2)))
"""


def test_a_notebooks_component_works_in_worker_processes_even_when_redefined():
    blind, blind_in_workers, seeing, seeing_in_workers = subprocess.check_output(
        [sys.executable, "-c", NOTEBOOK], text=True
    ).split()
    assert blind == blind_in_workers == "0.5"
    assert seeing == seeing_in_workers != blind


def test_operators_built_by_hand_are_checked_and_take_numpy_numbers(textures):
    with pytest.raises(InputError, match="needs points=8"):
        LBP(points=4, neighbourhood="square").codes(textures.images[0])
    by_hand = texframe.extract(textures.images[:1], LBP(np.int32(31), [np.float32(1.5), np.int64(4)]))
    np.testing.assert_array_equal(by_hand, texframe.extract(textures.images[:1], "lbp:points=31:radii=1.5,4"))


def test_measurements_are_no_labels(textures):
    with pytest.raises(InputError, match="classes are needed"):
        TextureClassifier("lbp").fit(textures.images, np.linspace(0, 1, 40))


def test_a_fitted_model_owns_its_components(textures, tmp_path):
    estimators = TextureClassifier(LBP(), splitter=Local(4)), TextureFeatures(LBP(), splitter=Local(4))
    model, features = estimators[0].fit(textures.images, textures.labels).model_, estimators[1].fit(textures.images)
    before = model.predict_proba(textures.images), features.transform(textures.images)
    for estimator in estimators:
        estimator.set_params(operator__radii=5, splitter__n=9)
    estimators[0].fit(textures.images, textures.labels)
    texframe.save_model(model, tmp_path / "model")
    for kept in (model, texframe.load_model(tmp_path / "model")):
        np.testing.assert_array_equal(kept.predict_proba(textures.images), before[0])
    np.testing.assert_array_equal(features.transform(textures.images), before[1])


@pytest.mark.parametrize("operator", ["lbp", "lbp+haralick"])
def test_fit_transform_takes_iterators(operator, textures):
    masks = [np.indices((80, 80))[0] < 50] * 40
    np.testing.assert_array_equal(
        TextureFeatures(operator).fit_transform(iter(textures.images), masks=iter(masks)),
        TextureFeatures(operator).fit_transform(textures.images, masks=masks),
    )


@pytest.fixture
def misleading(textures):
    """Each image's own texture lies under its mask, beside much more of another class's."""
    images = [np.hstack([textures.images[at], *[textures.images[(at + 10) % 40]] * 3]) for at in range(40)]
    return images, textures.labels, [np.indices((80, 320))[1] < 80] * 40


@pytest.mark.parametrize("estimator", [TextureClassifier("mdlbp"), make_pipeline(TextureFeatures(), SVC(C=100))])
def test_masks_are_routed_to_the_score(estimator, misleading):
    images, labels, masks = misleading
    with config_context(enable_metadata_routing=True):
        assert cross_val_score(estimator, images, labels, params={"masks": masks}, error_score="raise").mean() > 0.95


def test_what_was_fitted_with_masks_goes_without_only_when_told(misleading, tmp_path, cli, folders):
    images, labels, masks = misleading
    with pytest.raises(InputError, match=r"fitted with masks.*enable_metadata_routing"):
        cross_val_score(TextureClassifier("mdlbp"), images, labels, params={"masks": masks}, error_score="raise")
    texframe.save_model(TextureClassifier("mdlbp").fit(images, labels, masks=masks), tmp_path / "model")
    model = texframe.load_model(tmp_path / "model")
    for use in (model.predict, TextureFeatures().fit(images, masks=masks).transform):
        with pytest.raises(InputError, match="fitted with masks"):
            use(images)
        assert len(use(images, masks=False)) == 40
    cli("predict", "model", folders).refused("fitted with masks", "--no-masks")
    assert len(cli("predict", "model", folders, "--no-masks", "--json").json) == 40


def test_blas_gets_its_threads_back_after_overlapping_fits():
    first, second = settings_for_fitting(), settings_for_fitting()

    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}


def test_a_pickle_holds_only_its_own_run_time_components(registry, monkeypatch):
    monkeypatch.setattr("texframe.models.estimators.get_registry", lambda: registry)
    for name in ("mine", "other"):
        registry.register("operator", name, lambda: LBP())
    assert list(TextureClassifier("lbp+mine").__getstate__()["_registered"]) == [("operator", "mine")]


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_a_generator_seeds_the_fit(generator, textures):
    first, same, other = (
        TextureClassifier("lbp", classifier="trees:n_estimators=3", random_state=generator(seed))
        .fit(textures.images[::2], textures.labels[::2])
        .predict_proba(textures.images)
        .tolist()
        for seed in (0, 0, 1)
    )
    assert first == same != other
