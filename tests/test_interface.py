"""The one interface of operators: dense maps, input, loading, learning and identity."""

import pickle
import zipfile
from dataclasses import dataclass, field

import numpy as np
import pytest
from test_features import noise

import texframe
from texframe import Dataset, InputError, Protocol, Recipe, TextureClassifier, extract
from texframe.data.samples import Sample
from texframe.features import vector_map
from texframe.features.layout import Layout
from texframe.features.windows import Axis, Scene, SlidingWindow
from texframe.testing import check_operator

CALLS = []


@pytest.fixture(autouse=True)
def _no_calls():
    CALLS.clear()


@dataclass
class CellColours(texframe.Operator):
    """The mean colour and the roughness of square cells."""

    side: int = 4
    takes, batch_pixels, feature_names = "rgb", 50_000, ("red", "green", "blue", "roughness")

    def dense_map(self, samples):
        CALLS.append(len(samples))
        return texframe.VectorMap(samples, np.stack([self.cells(sample.pixels()) for sample in samples]))

    def cells(self, pixels):
        rows, columns = (length // self.side for length in pixels.shape[:2])
        cells = pixels[: rows * self.side, : columns * self.side].reshape(rows, self.side, columns, self.side, 3)
        return np.dstack([cells.mean(axis=(1, 3)), cells.std(axis=(1, 3, 4))])

    def at_each_pixel(self, pixels):
        return self.cells(pixels).repeat(self.side, axis=0).repeat(self.side, axis=1)


@pytest.mark.parametrize("tile_cells", [32, 3])
def test_cells_count_in_images_parts_and_masks_by_their_pixels(tile_cells, monkeypatch):
    monkeypatch.setattr(vector_map, "TILE_CELLS", tile_cells)
    image, (y, x) = noise(40, 60, 3), np.indices((40, 60))
    mask, parts = np.hypot(y - 5, x - 9) < 31, y * 3 // 40 * 3 + x * 3 // 60
    np.testing.assert_allclose(extract([image], CellColours())[0, :3], image.mean(axis=(0, 1)))
    vectors = CellColours().at_each_pixel(image * mask[..., None])
    inside = [vectors[mask & (parts == part)] for part in range(9)]
    assert min(map(len, inside)) == 0
    np.testing.assert_allclose(
        extract([image], CellColours(), splitter="local:n=9", masks=[mask])[0],
        [own.mean(axis=0) if len(own) else np.zeros(4) for own in inside],
    )


def test_windows_come_from_one_pass_over_the_image():
    image, down, across = noise(148, 172, 3), Axis.of(148, 35, 7), Axis.of(172, 30, 10)
    scene = Scene({"rgb": Sample(list(np.moveaxis(image, 2, 0)))}, Layout(CellColours()), (35, 30))
    rows = [row.values for row in map(SlidingWindow(scene, down, across).push, scene.cell_rows(down, across)) if row]
    for top, left in [(0, 0), (17, 15), (8, 5)]:
        window = CellColours().at_each_pixel(image)[7 * top : 7 * top + 35, 10 * left : 10 * left + 30]
        np.testing.assert_allclose(rows[top][left], window.mean(axis=(0, 1)))
    assert CALLS == [1]


def test_one_map_serves_every_splitter_and_comes_in_batches(textures):
    recipes = [Recipe(CellColours(), splitter, classifier="lda") for splitter in ("none", "local:n=4", "periodic:n=4")]
    assert len(texframe.compare(textures, recipes, Protocol(2), n_jobs=1)) == 3
    assert (sum(CALLS), max(CALLS)) == (40, 50_000 // 80**2)


@pytest.mark.parametrize("colour", ["grey", "opponent"])
def test_each_member_gets_the_input_that_it_declares(colour, registry):
    images, lbp = [noise(40, 40, 3), noise(40, 40)], registry.create("operator", "lbp")
    joined = extract(images, texframe.Joined([CellColours(), lbp]), colour=colour, norm="none")
    np.testing.assert_array_equal(joined[:, 4:], extract(images, lbp, colour=colour, norm="none"))
    np.testing.assert_allclose(joined[:, :3], [images[0].mean(axis=(0, 1)), [images[1].mean()] * 3])


def test_a_descriptor_can_take_rgb():
    class Redness(texframe.Descriptor):
        takes, feature_names = "rgb", ("redness",)

        def describe(self, image, mask):
            return [image[..., 0].mean() - image[..., 2].mean()]

    assert extract([np.full((9, 9, 3), [7, 0, 3])], Redness()).tolist() == [[4]]


def test_a_map_of_vectors_is_saved_segments_and_is_explained(registry, textures, tmp_path):
    from texframe.evaluation.study import Study
    from texframe.reports.explanation import telling_patterns

    registry.register("operator", "cells", CellColours)
    check_operator("cells+lbp", registry=registry)
    fitted = TextureClassifier("cells+lbp", splitter="local:n=4", registry=registry).fit(
        textures.images, textures.labels
    )
    texframe.save_model(fitted, tmp_path / "model")
    loaded = texframe.load_model(tmp_path / "model", registry=registry)
    found = texframe.segment(loaded, np.hstack([textures.images[0], textures.images[10]]))
    assert [found.classes[found.labels[40, x]] for x in (20, 140)] == [textures.labels[0], textures.labels[10]]
    study = Study(textures, [Recipe(CellColours()).resolve()])
    explained = telling_patterns(study, study.run(Protocol())[0])
    assert {round(each.hits.mean(), 2) for each in explained} == {vector_map.MARKED_SHARE}


@dataclass(eq=False)
class Thresholds(texframe.PatternOperator):
    levels: object = field(default_factory=lambda: np.full(2048, 128))
    margin, bins = 0, (2,)

    def codes(self, image):
        return [image > self.levels[1000]]


def test_operators_that_differ_deep_inside_an_array_are_distinct(textures):
    first, second = Thresholds(), Thresholds()
    assert first.fingerprint == second.fingerprint
    second.levels[1000] = 50
    assert repr(first) == repr(second)
    assert first.fingerprint != second.fingerprint
    counts = extract(textures.images, texframe.Joined([first, second]), norm="none")
    assert counts[0, 1::2].tolist() == [(textures.images[0] > level).sum() for level in (128, 50)]
    assert len(texframe.compare(textures, [Recipe(first), Recipe(second)], Protocol(2))) == 2


@dataclass
class Loading(texframe.PatternOperator):
    level: int = 128
    margin, bins, weights_hash = 0, (2,), "first"

    def load(self):
        CALLS.append(self.level)
        return lambda image: image > self.level

    def codes(self, image):
        return [self.loaded()(image)]


def test_an_operator_loads_once_for_each_process_and_parameters(textures):
    for operator in (Loading(101), pickle.loads(pickle.dumps(Loading(101))), Loading(102)):
        texframe.evaluate(textures, Recipe(operator), Protocol(2), n_jobs=4)
    assert CALLS == [101, 102]


def test_a_model_refuses_other_weights(registry, textures, tmp_path, monkeypatch):
    registry.register("operator", "loading", Loading)
    texframe.save_model(
        TextureClassifier("loading", registry=registry).fit(textures.images, textures.labels), tmp_path / "m"
    )
    before = Loading().fingerprint
    monkeypatch.setattr(Loading, "weights_hash", "second")
    assert Loading().fingerprint != before
    with pytest.raises(InputError, match="other weights"):
        texframe.load_model(tmp_path / "m", registry=registry)


@dataclass
class AboveMean(texframe.PatternOperator):
    margin, bins = 0, (2,)

    def fit(self, samples, labels, seed):
        CALLS.append(({sample.pixels().tobytes() for sample in samples}, labels))
        self.level_ = np.mean([sample.pixels().mean() for sample in samples])

    def codes(self, image):
        return [image > self.level_]


def test_an_operator_learns_from_each_draws_training_images_alone(textures):
    operator = AboveMean()
    result = texframe.evaluate(textures, Recipe(operator), Protocol(3), n_jobs=1)
    for (seen, labels), draw in zip(CALLS, result.draws, strict=True):
        assert seen == {textures.images[image].tobytes() for image in draw.train}
        assert labels.tolist() == result.y[draw.train].tolist()
    assert not hasattr(operator, "level_")


@pytest.mark.parametrize(
    "options", [{}, {"splitter": "local:n=4", "strategy": "ts", "colour": "opponent", "copies": "0.8x"}]
)
def test_a_learned_operator_equals_a_fixed_one_with_the_same_state(options, textures, registry):
    halves = Dataset(textures.images, textures.labels, problems={"given": (range(0, 40, 2), range(1, 40, 2))})
    fixed, lbp = Thresholds(np.full(2048, np.mean(textures.images[::2]))), registry.create("operator", "lbp")
    recipes = [Recipe(texframe.Joined([lbp, member]), classifier="lda", **options) for member in (AboveMean(), fixed)]
    models = [TextureClassifier(each.operator, classifier="lda", **options) for each in recipes]
    first, second = (each.fit(textures.images[::2], textures.labels[::2]).model_.fitted.classifier for each in models)
    np.testing.assert_array_equal(first.weights, second.weights)
    np.testing.assert_array_equal(*(result.confusion for result in texframe.compare(halves, recipes)))


def test_what_is_learned_is_saved_as_plain_arrays(registry, textures, tmp_path):
    registry.register("operator", "above", AboveMean)
    fitted = TextureClassifier("lbp+above", registry=registry).fit(textures.images, textures.labels)
    texframe.save_model(fitted, tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert np.load(archive.open("operator/1/level_.npy")) == pytest.approx(np.mean(textures.images))
    loaded = texframe.load_model(tmp_path / "model", registry=registry)
    np.testing.assert_array_equal(loaded.predict_proba(textures.images), fitted.predict_proba(textures.images))


def test_features_need_a_learning_operator_to_be_fitted(textures):
    for describe in (
        lambda: extract(textures.images, AboveMean()),
        lambda: texframe.code_maps(noise(9, 9), AboveMean()),
    ):
        with pytest.raises(InputError, match=r"learns from training images.*TextureFeatures"):
            describe()
    features = texframe.TextureFeatures(AboveMean(), norm="none").fit(textures.images[:5])
    assert features.transform(textures.images[-1:])[0, 1] == (textures.images[-1] > np.mean(textures.images[:5])).sum()


def test_a_small_image_is_told_the_size_that_all_members_need():
    with pytest.raises(InputError, match="needs 17×17"):
        extract([noise(5, 5)], "mdlbp:radii=1,3+clbp+mrelbp")


def test_a_batch_has_no_more_samples_than_its_operator_allows():
    class InThrees(CellColours):
        batch_samples = 3

    images = list(np.random.default_rng(0).integers(0, 256, (8, 12, 12, 3), np.uint8))
    features = texframe.extract(images, InThrees(), n_jobs=1)
    assert CALLS == [3, 3, 2]
    assert np.allclose(features, texframe.extract(images, CellColours()))
