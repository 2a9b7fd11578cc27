"""Saving, loading, predicting and segmenting."""

import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import RidgeClassifier

import texframe
from texframe import InputError, TextureClassifier, load_model, save_model
from texframe.data.samples import Sample
from texframe.features.dense_maps import DenseMap
from texframe.features.layout import Layout
from texframe.features.tiles import Tile
from texframe.features.windows import Axis, Scene, SlidingWindow
from texframe.models import archive

DATA = Path(__file__).with_name("data")


@pytest.fixture(scope="module")
def model(textures):
    return TextureClassifier("mdlbp:radii=1,3", splitter="local:n=4").fit(textures.images, textures.labels)


@pytest.fixture
def saved(model, tmp_path):
    save_model(model, tmp_path / "model.tfm")
    return tmp_path / "model.tfm"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["model.json"])
    change(manifest, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (members | {"model.json": json.dumps(manifest)}).items():
            archive.writestr(name, data)


def as_bytes(array):
    out = io.BytesIO()
    np.save(out, array)
    return out.getvalue()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"operator": "ltp", "selector": "ga", "classifier": "linear-svm", "colour": "opponent"},
        {"operator": "lbp", "splitter": "periodic:n=4", "strategy": "is", "classifier": "svm:kernel=chi2"},
        {"operator": "lbp+haralick", "splitter": "rings", "strategy": "concat", "classifier": "knn:k=3"},
        {"operator": "mrlbp", "selector": "pca:n_components=5", "classifier": "forest:n_estimators=10"},
        {"operator": "lbp:radii=1,2", "classifier": GradientBoostingClassifier(n_estimators=10)},
        {
            "operator": "mdlbp:radii=1,3",
            "classifier": HistGradientBoostingClassifier(min_samples_leaf=3, max_features=0.1),
        },
        {"operator": "lbp", "classifier": RidgeClassifier(alpha=0.01)},
    ],
    ids=lambda options: options.get("operator", "default"),
)
def test_a_loaded_model_predicts_as_it_did_in_memory(options, textures, tmp_path, registry):
    for kind, name, factory in (
        ("selector", "pca", PCA),
        ("classifier", "forest", RandomForestClassifier),
        ("classifier", "ridge", RidgeClassifier),
    ):
        registry.register(kind, name, factory)
    fitted = TextureClassifier(**options, registry=registry).fit(textures.images[::2], textures.labels[::2])
    save_model(fitted, tmp_path / "a")
    loaded = load_model(tmp_path / "a", registry=registry)
    predictions = list(loaded.predictions(textures.images, reject=0.2))
    assert predictions == list(fitted.model_.predictions(textures.images, reject=0.2))
    assert loaded.specs == fitted.model_.specs
    assert loaded.score(textures.images, textures.labels) > 0.85
    known = [prediction for prediction in predictions if not prediction.unknown]
    assert len(known) > 20
    assert {prediction.score is None for prediction in known} == {
        isinstance(options.get("classifier"), RidgeClassifier)
    }


def test_a_new_process_predicts_the_same_without_scikit_learn(model, saved, folders):
    script = "import sys, texframe; print(texframe.load_model(sys.argv[1]).predict_proba(sys.argv[2:]).tolist())"
    script += "; print('sklearn' in sys.modules)"
    paths = sorted(folders.glob("*/*"))
    lines = subprocess.check_output([sys.executable, "-c", script, saved, *paths], text=True).splitlines()
    assert (json.loads(lines[0]), lines[1]) == (model.predict_proba(paths).tolist(), "False")


def test_a_kth_tips_model_in_a_new_process(real_data, tmp_path):
    data = texframe.load_dataset(real_data / "KTH-TIPS")
    fitted = TextureClassifier("mdlbp", selector="ga").fit(data.images[::2], data.labels[::2])
    save_model(fitted, tmp_path / "a")
    rows = json.loads(
        subprocess.check_output(
            [sys.executable, "-m", "texframe", "predict", tmp_path / "a", real_data / "KTH-TIPS", "--json"]
        )
    )
    assert [row["label"] for row in rows] == fitted.predict(data.images).tolist()
    assert [row["score"] for row in rows] == pytest.approx(fitted.predict_proba(data.images).max(axis=1), abs=1e-12)


@pytest.mark.parametrize("name", ["svm", "lda"])
def test_models_of_format_1_still_load_and_predict_the_same(name):
    """Never regenerate these files: they stand for what users have stored."""
    expected, loaded = np.load(DATA / "format-1-predictions.npz"), load_model(DATA / f"format-1-{name}.tfm")
    np.testing.assert_allclose(loaded.predict_proba(expected["images"]), expected[f"{name}_probabilities"], atol=1e-9)
    assert [each.label or "" for each in loaded.predictions(expected["images"], reject=0.1)] == expected[
        f"{name}_labels"
    ].tolist()


def test_models_of_format_2_still_load_and_predict_the_same():
    expected, loaded = np.load(DATA / "format-2-predictions.npz"), load_model(DATA / "format-2-fused.tfm")
    np.testing.assert_allclose(loaded.predict_proba(expected["images"]), expected["fused_probabilities"], atol=1e-9)
    labels = [each.label or "" for each in loaded.predictions(expected["images"], reject=0.1)]
    assert labels == expected["fused_labels"].tolist()


def test_defect_models_of_format_1_still_load_and_judge_the_same():
    expected, loaded = np.load(DATA / "format-2-predictions.npz"), load_model(DATA / "defects-1.tfm")
    np.testing.assert_allclose(loaded.score_samples(expected["images"]), expected["defect_scores"], rtol=1e-4)
    assert loaded.predict(expected["images"]).tolist() == expected["defect_verdicts"].tolist()


def test_the_file_spells_out_defaults(saved):
    recipe = json.loads(zipfile.ZipFile(saved).read("model.json"))["recipe"]
    assert recipe["operator"] == "mdlbp:points=8:radii=1,3:mapping=riu2:neighbourhood=circular"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest, _: manifest.update(version=3), "format 3 is newer"),
        (lambda manifest, _: manifest["recipe"].update(operator="gabor"), "needs the operator 'gabor'"),
        (lambda manifest, _: manifest["recipe"].update(operator="os:system"), "cannot read 'system'"),
        (lambda manifest, _: manifest["recipe"].update(operator="lbp"), "damaged"),
        (lambda manifest, _: manifest["classes"].pop(), "damaged"),
        (lambda _, members: members.pop("rule/weights.npy"), "damaged"),
        (lambda _, members: members.update({"rule/weights.npy": as_bytes(np.array([print]))}), "damaged"),
        (lambda _, members: members.update({"rule/intercept.npy": as_bytes(np.full((4, 4), np.nan))}), "damaged"),
    ],
)
def test_what_is_wrong_with_a_model_is_said(saved, change, message):
    rewrite(saved, change)
    with pytest.raises(InputError, match=rf"model\.tfm.*{message}"):
        load_model(saved)


def test_a_missing_plugin_is_named(textures, tmp_path):
    save_model(TextureClassifier("cslbp").fit(textures.images, textures.labels), tmp_path / "a")
    with pytest.raises(InputError, match="'cslbp' from texframe-example"):
        load_model(tmp_path / "a", registry=texframe.Registry())


def test_a_model_file_builds_no_foreign_type(textures, tmp_path):
    import skops.io

    fitted = TextureClassifier("lbp", classifier="trees:n_estimators=2").fit(textures.images, textures.labels)
    save_model(fitted, tmp_path / "a")
    fitted.model_.fitted.classifier.predict = json.loads
    rewrite(
        tmp_path / "a",
        lambda _, members: members.update({"classifier.skops": skops.io.dumps(fitted.model_.fitted.classifier)}),
    )
    with pytest.raises(InputError, match=r"json\.loads, which a model file may not build"):
        load_model(tmp_path / "a")


def test_the_size_limit_holds_both_ways_and_keeps_the_old_file(model, saved, monkeypatch):
    before = saved.read_bytes()
    monkeypatch.setattr(archive, "MAX_MODEL_BYTES", 1000)
    for action in (lambda: save_model(model, saved), lambda: load_model(saved)):
        with pytest.raises(InputError, match="over the limit"):
            action()
    assert saved.read_bytes() == before


def test_scores_are_calibrated_probabilities():
    data = texframe.load_dataset()
    fitted = TextureClassifier("lbp").fit(data.images[::2], data.labels[::2])
    probabilities, right = (
        fitted.predict_proba(data.images[1::2]),
        fitted.predict(data.images[1::2]) == data.labels[1::2],
    )
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    top = probabilities.max(axis=1)
    assert top.mean() == pytest.approx(right.mean(), abs=0.06)
    assert top[right].mean() > top[~right].mean() + 0.1


@pytest.mark.parametrize("spec", ["mdlbp:radii=1,3", "cslbp", "ltp+lbp:radii=2"])
def test_windows_hold_the_counts_of_their_pixels(spec):
    image = np.random.default_rng(0).integers(0, 256, (150, 171), np.uint8)
    operator, down, across = texframe.get_registry().create("operator", spec), Axis.of(150, 35, 7), Axis.of(171, 30, 10)
    maps = texframe.code_maps(image, operator, border="ignore")
    sizes = [size for member in operator.members for size in member.bins]
    scene = Scene({"grey": Sample([image])}, Layout(operator), (35, 30))
    rows = [row.values for row in map(SlidingWindow(scene, down, across).push, scene.cell_rows(down, across)) if row]
    assert np.shape(rows) == (18, 16, sum(sizes))
    for top, left in [(0, 0), (17, 15), (8, 5), (9, 0)]:
        areas = [codes[7 * top : 7 * top + 35, 10 * left : 10 * left + 30] for codes in maps]
        expected = [np.bincount(area[area >= 0], minlength=size) for area, size in zip(areas, sizes, strict=True)]
        np.testing.assert_array_equal(rows[top][left], np.concatenate(expected))


@pytest.mark.parametrize("spec", ["lbp", "clbp", "mrelbp", "var"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("is_masked", [False, True])
def test_stacked_patches_keep_their_own_statistics(spec, dtype, is_masked):
    rng, operator = np.random.default_rng(0), texframe.get_registry().create("operator", spec)
    image, mask = (rng.random((90, 330)) * np.linspace(20, 250, 330)).astype(dtype), np.ones((90, 330), bool)
    mask[30:50, 150:170] = False
    dense = operator.scene_map(Sample([image], mask if is_masked else None), (40, 40))
    regions = rng.integers(0, 3, (40, 32), np.uint16)
    for top in 0, 17, dense.shape[0] - 40:
        tiles = [Tile(top, top + 40, left, left + 32) for left in (*range(0, 270, 32), dense.shape[1] - 32)]
        together, alone = np.zeros((2, len(tiles), 3, sum(operator.bins)), np.uint32)
        weights = dense.sum_locally(tiles, together, regions)
        np.testing.assert_array_equal(weights, DenseMap.sum_locally(dense, tiles, alone, regions))
        np.testing.assert_array_equal(together, alone)


def mosaic(textures):
    return np.block([[textures.images[at] for at in row] for row in ((0, 10), (20, 30))])


@pytest.mark.parametrize("operator", ["mdlbp:radii=1,3", "clbp", "lbp+haralick"])
def test_a_mosaic_is_mapped(operator, textures):
    fitted = TextureClassifier(operator, splitter="local:n=4").fit(textures.images[1::2], textures.labels[1::2])
    found = texframe.segment(fitted, mosaic(textures), step=8)
    truth = np.kron(fitted.classes_.searchsorted(textures.labels[::10]).reshape(2, 2), np.ones((80, 80)))
    assert found.window == (40, 40)
    assert np.mean(found.labels == truth) > 0.75
    np.testing.assert_allclose(found.shares, np.bincount(found.labels.ravel(), minlength=5) / 160**2)
    np.testing.assert_array_equal(texframe.segment(fitted, mosaic(textures), step=8, n_jobs=1).labels, found.labels)


def test_a_defect_is_unknown_and_what_is_masked_is_outside(model, textures):
    image = mosaic(textures).astype(float)
    image[:60, :60], image[150:] = 100, np.nan
    labels = texframe.segment(model, image, reject=0.02).labels
    assert (labels[:40, :40] == 4).all()
    assert (labels[150:] == 5).all()
    assert np.mean(labels[100:140, 100:] == 4) < 0.2


def test_a_score_needs_one_label_for_each_image(textures):
    model = texframe.TextureClassifier("lbp", classifier="lda").fit(textures.images, textures.labels).model_
    assert model.score(textures.images, np.c_[textures.labels]) == model.score(textures.images, textures.labels) > 0.9
    with pytest.raises(InputError, match="40 images, but labels for 1"):
        model.score(textures.images, textures.labels[:1])
