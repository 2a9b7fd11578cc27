"""The detector in Python: its maps, its threshold, and its models."""

import gc
import json
import pickle
import subprocess
import sys
import tracemalloc
import zipfile
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pytest
from flawed import OPERATOR, SIDE, covers, flawed, surfaces
from scipy.ndimage import label
from sklearn.base import clone, is_outlier_detector
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import NearestNeighbors

import texframe
from texframe import DefectDetector, InputError
from texframe.features.layout import Layout
from texframe.models.defects import bank, learning
from texframe.models.defects.cells import Cells, Grid, View
from texframe.models.defects.maps import DefectMap

pytestmark = pytest.mark.filterwarnings("ignore:too few good images")


@dataclass
class BlockMeans(texframe.Operator):
    """A map with cells of its own, as a network has."""

    cell: int = 8
    feature_names = ("mean", "deviation")

    def dense_map(self, samples):
        pixels = np.stack([sample.pixels() for sample in samples]).astype(float)
        rows, columns = (side // self.cell for side in pixels.shape[1:])
        blocks = pixels[:, : rows * self.cell, : columns * self.cell].reshape(-1, rows, self.cell, columns, self.cell)
        return texframe.VectorMap(samples, np.stack([blocks.mean(axis=(2, 4)), blocks.std(axis=(2, 4))], axis=3))


class Moments(texframe.Descriptor):
    feature_names = ("mean", "deviation")

    def describe(self, image, mask):
        return [image.mean(), image.std()]


@pytest.fixture(scope="module")
def detector():
    return DefectDetector(OPERATOR).fit(surfaces(40))


def cell_vectors(image, operator, mask=None):
    cells = Cells(image, mask, Layout(texframe.get_registry().create("operator", operator)), View(160, 160))
    vectors = np.full((*cells.grid.shape, cells.layout.n_features), np.nan)
    for patch in cells.map_patches(lambda patch: patch):
        vectors[patch.cells.area][patch.present] = patch.vectors
    return vectors


def test_a_maps_own_cells_are_used_as_they_are():
    (image,) = surfaces(1, (168, 296))
    expected = BlockMeans().dense_map([texframe.Sample([image])]).vectors[0]
    np.testing.assert_allclose(cell_vectors(image, BlockMeans()), expected, rtol=1e-6)


def test_a_grid_has_the_cells_of_a_vector_map():
    for length, cells in product((100, 631, 57), (1, 7, 14)):
        edges = Grid.over((length, 1), (cells, 1)).rows
        assert np.array_equal(
            np.arange(cells).repeat(np.diff(edges)), (2 * np.arange(length) + 1) * cells // (2 * length)
        )


def test_codes_are_counted_in_soft_windows_across_patches():
    (image,) = surfaces(1, (240, 252))
    (codes,) = texframe.code_maps(image, "lbp", border="ignore")
    vectors, taper = cell_vectors(image, "lbp"), np.repeat([1, 2, 1], 12)
    for row, column in (0, 5), (9, 9), (10, 10), (19, 7):
        window = np.pad(codes, 12, constant_values=-1)[12 * row : 12 * row + 36, 12 * column : 12 * column + 36]
        counts = np.bincount(window[window >= 0], np.outer(taper, taper)[window >= 0], 10)
        np.testing.assert_allclose(vectors[row, column], np.sqrt(counts / counts.sum()), rtol=1e-6)


@pytest.mark.parametrize("shape", [(300, 300), (100, 100), (4000, 4000), (200, 5000), (5000, 380)])
def test_images_of_any_size_are_seen_at_the_scale_of_the_training_images(shape):
    view = View.of(np.full((5, 2), 300)).shape_for(shape)
    assert np.prod(view) == pytest.approx(300**2, rel=0.02)


def test_the_view_follows_the_training_images():
    views = [View.of(np.array([(side, side) for side in sides])) for sides in ([50], [200, 400] * 50, [1024], [4000])]
    assert views == [(160, 160), (200, 400), (616, 616), (400, 400)]


def test_the_banks_distance_is_that_of_scikit_learns_parts(monkeypatch):
    monkeypatch.setattr(bank, "AXES", 3)
    rng = np.random.default_rng(0)
    mix = np.r_[rng.normal(size=(3, 10)), 0.05 * np.eye(10)]
    good, new = (rng.normal(size=(count, 13)).dot(mix).astype(np.float32) for count in (500, 20))
    fitted = bank.Bank.fit(good, Layout(texframe.get_registry().create("operator", "lbp")), 0)
    scale, pca = np.sqrt(good.var(axis=0).sum()), PCA(3).fit(good)
    damping = 1 / np.sqrt(1 + pca.explained_variance_ / good.var(axis=0).mean() / bank.DAMPED_FROM)
    along = NearestNeighbors(n_neighbors=1).fit(pca.transform(good) * damping).kneighbors(pca.transform(new) * damping)
    rest = np.square(new - pca.inverse_transform(pca.transform(new))).sum(axis=1)
    expected = np.sqrt(along[0][:, 0] ** 2 + bank.REST_WEIGHT * rest) / scale
    np.testing.assert_allclose(fitted.distances(new), expected, rtol=5e-3)


@pytest.mark.parametrize(
    "operator",
    [OPERATOR, "lbp+var", "mrelbp", BlockMeans(), BlockMeans(2), Moments(), texframe.Joined([BlockMeans(), Moments()])],
    ids=str,
)
def test_any_operators_map_shows_a_flaw(operator):
    (found,) = DefectDetector(operator).fit(surfaces(12)).inspect([flawed(surfaces(1, seed=1)[0], 56, 24)])
    assert found.defective
    assert covers(found.boxes[0], 56 + 10, 24 + 10)


def test_it_is_a_scikit_learn_outlier_detector(detector):
    good = surfaces(4, seed=1)
    images = [*good, *map(flawed, good), np.full((SIDE, SIDE), 128, np.uint8)]
    scores, decisions = detector.score_samples(images), detector.decision_function(images)
    assert is_outlier_detector(detector)
    assert detector.predict(images).tolist() == [1] * 4 + [-1] * 5 == np.sign(decisions).tolist()
    assert np.array_equal(decisions, scores - detector.offset_)
    assert scores.tolist() == [-each.score for each in detector.inspect(images)]
    assert np.array_equal(pickle.loads(pickle.dumps(detector)).score_samples(images), scores)
    assert detector.predict([]).shape == (0,)
    other = clone(detector).set_params(operator__radii=[2])
    with pytest.raises(NotFittedError):
        other.predict(images)
    assert other.fit_predict(iter(good)).tolist() == [1] * 4


def test_false_alarms_come_at_the_rate_asked_for():
    model = DefectDetector("lbp", false_alarms=0.2).fit(surfaces(150, (48, 48))).model_
    new = surfaces(400, (48, 48), seed=1)
    assert np.mean(model.predict(new) < 0) == pytest.approx(0.2, abs=0.08)
    assert 0.01 < np.mean(replace(model, false_alarms=0.05).predict(new) < 0) < 0.1


def test_copies_and_groups_are_held_out_together():
    """A twin in the bank would make an image look better than a new one does."""
    rng, images = np.random.default_rng(0), surfaces(10)
    twins = [image + (rng.random(image.shape) < 0.02).astype(np.uint8) for image in images]

    def fitted(groups=None, **options):
        return DefectDetector(OPERATOR, **options).fit(images + twins, groups=groups).model_

    near, exact, grouped = fitted(), fitted(duplicates="exact"), fitted([*range(10)] * 2, duplicates="exact")
    assert (near.independent, exact.independent, grouped.independent) == (10, 20, 10)
    assert np.array_equal(near.held_out, grouped.held_out)
    folds = learning._folds(np.tile(rng.permutation(50), 2))
    assert np.array_equal(folds[:50], folds[50:])
    assert np.bincount(folds).tolist() == [20] * 5


def test_it_says_when_there_are_too_few_images(recwarn):
    DefectDetector("lbp").fit(surfaces(19, (48, 48)))
    assert not recwarn
    with pytest.warns(UserWarning, match=r"needs 19 independent ones; with 18 held out, expect up to 5.3%"):
        DefectDetector("lbp").fit(surfaces(18, (48, 48)))


def test_the_model_depends_neither_on_threads_nor_on_what_is_kept(detector, monkeypatch):
    monkeypatch.setattr(learning, "KEPT_BYTES", 20_000)
    other = DefectDetector(OPERATOR, n_jobs=3).fit(surfaces(40)).model_
    assert np.array_equal(other.held_out, detector.model_.held_out)
    assert np.array_equal(other.bank.examples, detector.model_.bank.examples)


def test_a_model_is_of_bounded_size(monkeypatch):
    monkeypatch.setattr(learning, "BANK_CELLS", 50)
    monkeypatch.setattr(learning, "LEAST_HELD_OUT", 20)
    for count in 30, 90:
        model = DefectDetector("lbp", false_alarms=0.5).fit(surfaces(count, (48, 48))).model_
        assert (len(model.bank.examples), len(model.held_out)) == (50, 20)


def test_memory_stays_flat_while_it_finds(detector):
    def held_after(seeds):
        for seed in seeds:
            detector.predict(surfaces(2, (SIDE - seed % 30, SIDE + seed), seed))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert -held_after(range(5)) + held_after(range(5, 45)) < 50_000
    finally:
        tracemalloc.stop()


def test_boxes_are_the_regions_over_the_threshold():
    scores = np.random.default_rng(0).random((9, 12)).astype(np.float32)
    grid = Grid.over((95, 131), scores.shape)
    found = DefectMap(scores, grid.areas(), grid)
    over = (scores > 0.8).repeat(np.diff(grid.rows), axis=0).repeat(np.diff(grid.columns), axis=1)
    regions, count = label(over, np.ones((3, 3)))
    places = [np.nonzero(regions == number) for number in range(1, count + 1)]
    expected = [(x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1, len(x)) for y, x in places]
    assert sorted(box[:5] for box in found.boxes(0.8)) == sorted(expected)
    assert found.boxes(0.8)[0].score == scores.max()
    for threshold, min_area in product((0.5, 0.8, 0.9), (1, 250, 600, 20_000)):
        assert (found.score(min_area) > threshold) == bool(found.boxes(threshold, min_area))


def test_a_minimum_area_drops_small_defects(detector):
    image = flawed(flawed(surfaces(1, (96, 192), seed=1)[0], 20, 36), 130, 28, 40)
    small, large = sorted(detector.inspect([image])[0].boxes, key=lambda box: box.area)
    (found,) = replace(detector.model_, min_area=small.area + 1).inspect([image])
    assert found.boxes == [large]
    (found,) = replace(detector.model_, min_area=large.area + 1).inspect([image])
    assert (found.defective, found.boxes) == (False, [])


def test_nothing_outside_a_mask_counts():
    mask = np.indices((SIDE, SIDE))[1] < 50
    detector = DefectDetector(OPERATOR).fit([flawed(each, 60, 30) for each in surfaces(20)], masks=[mask] * 20)
    (image,) = surfaces(1, seed=1)
    plain, outside, inside = detector.inspect([image, flawed(image, 55, 60), flawed(image, 20, 30)], [mask] * 3)
    assert (outside.score, inside.defective) == (plain.score, True)
    assert sum(box.area for box in inside.boxes) <= mask.sum()
    with pytest.raises(InputError, match="fitted with masks"):
        detector.predict([image])
    assert detector.predict([flawed(image, 60, 30)], masks=False).tolist() == [-1]
    with pytest.raises(InputError, match="too thin"):
        detector.predict([image], [np.eye(SIDE, dtype=bool)])


def test_a_small_flaw_in_a_huge_image_is_seen():
    detector = DefectDetector("lbp+var").fit(surfaces(4, (600, 600)))
    image = np.tile(surfaces(1, (1000, 1000), seed=1)[0], (4, 4))
    with pytest.warns(UserWarning, match="much larger"):
        (found,) = detector.inspect([flawed(image, 3120, 2505, 10)])
    assert covers(found.boxes[0], 3125, 2510)
    assert found.boxes[0].area < 60**2
    pixels = found.map.pixels()
    assert np.unravel_index(pixels.argmax(), pixels.shape) == pytest.approx((2510, 3125), abs=12)


def test_an_unusable_image_is_never_good(detector, tmp_path):
    images = [surfaces(1)[0], tmp_path / "none.png", np.zeros((3, 3), np.uint8), np.full((SIDE, SIDE), np.nan)]
    with pytest.raises(InputError, match="3 images cannot be used"):
        detector.predict(images)
    verdicts = [(each.defective, bool(each.error)) for each in detector.model_.inspections(images)]
    assert verdicts == [(False, False)] + [(None, True)] * 3


@pytest.mark.parametrize(
    ("options", "images", "message"),
    [
        ({"false_alarms": 5}, surfaces(3), "`false_alarms` is a share"),
        ({"false_alarms": float("nan")}, surfaces(3), "`false_alarms` is a share"),
        ({"min_area": -1}, surfaces(3), "`min_area` is a number"),
        ({"operator": "lbp:points=16:mapping=raw"}, surfaces(3), "65,536 features"),
        ({}, [], "no good image"),
        ({}, surfaces(1), "two or more independent good images, not 1"),
        ({}, surfaces(1) * 3, "all 3 are copies"),
        ({}, [*surfaces(3), np.zeros((2, 2))], "image 3: 2×2 pixels"),
    ],
)
def test_bad_input_is_refused(options, images, message):
    with pytest.raises(InputError, match=message):
        DefectDetector(**{"operator": "lbp"} | options).fit(images)


def test_a_spec_keeps_the_settings_of_the_recipe(registry):
    registry.register("recipe", "defects", texframe.Recipe("lbp:radii=2:points=4"), replace=True)
    specs = [learning.defect_operator(spec, registry) for spec in (None, "lbp", "lbp:radii=3+var")]
    assert specs == ["lbp:radii=2:points=4", "lbp:radii=2:points=4", "lbp:radii=3:points=4+var"]


@pytest.mark.parametrize("operator", [OPERATOR, "var"])
def test_a_saved_model_scores_alike_without_scikit_learn(operator, tmp_path):
    detector = DefectDetector(operator, false_alarms=0.2, min_area=9).fit(surfaces(8))
    path, image = tmp_path / "m.tfm", flawed(surfaces(1, seed=1)[0])
    texframe.save_model(detector, path)
    np.save(tmp_path / "x.npy", image)
    model = texframe.load_model(path)
    assert (model.threshold, model.min_area) == (detector.model_.threshold, 9)
    assert model.inspect([image])[0][:4] == detector.inspect([image])[0][:4]
    assert all(name.endswith((".npy", ".json")) for name in zipfile.ZipFile(path).namelist())
    code = "import sys, texframe; print(texframe.load_model('m.tfm').predict(['x.npy']), 'sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "[-1] False\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 9}, "newer"),
        ({"unit": 0.0}, "damaged"),
        ({"view": [1, 1]}, "damaged"),
        ({"min_area": "x"}, "damaged"),
        ({"false_alarms": 2.0}, "share between"),
        ({"operator": "lbp"}, "damaged"),
        ({"operator": "gone"}, "not installed"),
        ({"weights": ["other"]}, "other weights"),
    ],
)
def test_a_damaged_model_is_refused(detector, tmp_path, change, message):
    texframe.save_model(detector, tmp_path / "m.tfm")
    with zipfile.ZipFile(tmp_path / "m.tfm") as old, zipfile.ZipFile(tmp_path / "bad.tfm", "w") as new:
        for name in old.namelist():
            new.writestr(
                name, json.dumps(json.loads(old.read(name)) | change) if name == "model.json" else old.read(name)
            )
    with pytest.raises(InputError, match=message):
        texframe.load_model(tmp_path / "bad.tfm")
