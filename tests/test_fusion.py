"""Voters with classifiers of their own."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from test_models import rewrite

import texframe
from texframe import Dataset, Descriptor, Fused, InputError, Joined, Protocol, Recipe, TextureClassifier
from texframe.models.fusion import FusedFitting, voter_weights
from texframe.models.held_out import HeldOut

SHAPES = []


@dataclass
class Noise(Descriptor):
    """Many features that say nothing."""

    feature_names = tuple(f"n{at}" for at in range(200))

    def describe(self, image, mask):
        return np.random.default_rng(int(image.sum())).normal(size=200)


@dataclass
class Brightness(Descriptor):
    feature_names, is_slow = ("mean",), True

    def describe(self, image, mask):
        SHAPES.append(image.shape)
        return [image.mean()]


def create(spec):
    return texframe.get_registry().create("operator", spec)


def test_specs_round_trip_and_features_come_side_by_side(textures):
    registry, spec = texframe.get_registry(), "lbp+ltp|lbp:radii=1,2"
    assert [len(voter.members) for voter in create(spec).voters] == [2, 1]
    assert registry.spec("operator", create(spec)) == registry.spec("operator", " lbp + ltp | lbp:radii=1,2") == spec
    for norm in ("hellinger", "l2"):
        apart = [texframe.extract(textures.images, each, norm=norm) for each in spec.split("|")]
        np.testing.assert_array_equal(texframe.extract(textures.images, spec, norm=norm), np.hstack(apart))
    with pytest.raises(InputError, match="cannot be part of another"):
        create(Joined([create(spec), create("var")]))


def test_voters_that_each_know_half_beat_both_and_a_slow_one_gets_no_copies():
    rng, labels = np.random.default_rng(0), np.arange(80) % 4
    images = [
        gaussian_filter(rng.normal(size=(80, 80)), 0.7 + label % 2) * 20 + 100 + 9 * (label // 2) for label in labels
    ]
    SHAPES.clear()
    operators = Fused([create("lbp"), Brightness()]), "lbp", Brightness()
    results = texframe.compare(Dataset(images, labels), [Recipe(each, classifier="lda") for each in operators])
    assert results[0].accuracy > 0.95 > 0.7 > results[1].accuracy
    TextureClassifier(operators[0], copies="0.5x").fit(images, labels)
    assert (40, 40) not in SHAPES


def test_a_useless_voter_gets_no_say_where_joined_features_suffer():
    data, weak = texframe.load_dataset().subset(range(0, 360, 3)), create("lbp:radii=1,2")
    fused, alone, joined = (
        texframe.evaluate(data, Recipe(each, classifier="lda"))
        for each in (Fused([weak, Noise()]), weak, Joined([weak, Noise()]))
    )
    assert fused.accuracy >= alone.accuracy - 0.005 > joined.accuracy
    assert max(each["weight of voter 2"] for each in fused.to_dict()["fitted"]) < 0.03


def test_weights_follow_the_wins_and_fall_back_to_the_prior():
    y = np.zeros(50, int)
    first, second = (HeldOut(np.eye(2)[np.isin(range(50), wrong) * 1], y) for wrong in (range(7), [0, 49]))
    assert voter_weights([first, second], [False, True]) == pytest.approx([9 / (9 + 9.125**2), 1 - 9 / (9 + 9.125**2)])
    assert voter_weights([None, None], [False, False]) == voter_weights([first, first], [False, False]) == [0.5, 0.5]
    assert voter_weights([None, second], [False, True]) == pytest.approx([4 / 29, 25 / 29])


def test_the_test_images_change_no_weight(textures, monkeypatch):
    fits, fit = [], FusedFitting.fit_classifier
    monkeypatch.setattr(FusedFitting, "fit_classifier", lambda *given: fits.append(fit(*given)) or fits[-1])
    split = replace(textures, problems={"given": (range(0, 40, 2), range(1, 40, 2))})
    scrambled = [image[::2, ::2] if at % 2 else image for at, image in enumerate(textures.images)]
    for data in (split, replace(split, images=scrambled)):
        texframe.evaluate(data, Recipe("lbp|textons:words=8", selector="mrmr:features=4"), Protocol(duplicates="exact"))
    assert pickle.dumps(fits[0]) == pickle.dumps(fits[1])


@pytest.mark.parametrize(
    "options",
    [
        {"operator": "mdlbp:radii=1,3+clbp|haralick", "recipe": "patterns"},
        {"operator": "lbp|haralick|ltp", "colour": "opponent", "splitter": "local:n=4", "strategy": "is"},
        {"operator": "lbp|ltp", "splitter": "local:n=4", "strategy": "concat", "selector": "ga"},
        {"operator": "lbp:radii=1,2|textons:words=8", "selector": PCA(4), "classifier": RidgeClassifier(0.01)},
    ],
    ids=lambda options: options["operator"],
)
@pytest.mark.parametrize("step", [2, 10])
def test_a_fused_model_is_saved_predicts_and_segments(options, step, textures, tmp_path):
    options = options | ({"selector": None} if step == 10 else {})
    fitted = TextureClassifier(**options).fit(textures.images[::step], textures.labels[::step])
    texframe.save_model(fitted, tmp_path / "m")
    loaded = texframe.load_model(tmp_path / "m")
    assert list(loaded.predictions(textures.images)) == list(fitted.model_.predictions(textures.images))
    assert (loaded.score(textures.images, textures.labels) > 0.8, loaded.has_probabilities) == (True, step == 2)
    if options.get("strategy") != "concat" and step == 2:
        found = texframe.segment(loaded, np.hstack(textures.images[::10]), step=20)
        assert [found.classes[at] for at in found.labels[40, 40::80]] == textures.labels[::10]


def test_the_commands_take_a_fused_operator(cli, folders):
    ran = cli("run", folders, "--operator", "lbp|ltp", "--report", "r.html", "--predictions", "p.csv", "--json")
    assert (ran.json["operator"], ran.json["n_features"], ran.json["accuracy"] > 0.9) == ("lbp|ltp", 91, True)
    rows = cli("compare", folders, "--operator", "lbp|ltp", "--classifier", "lda", "--classifier", "svm", "--json").json
    assert [row["fitted"] for row in rows if row["classifier"] == "svm"] == [ran.json["fitted"]]


@dataclass
class Named(Descriptor):
    pattern: str = ""
    feature_names = ("mean", "spread")

    def describe(self, image, mask):
        return [image.mean(), image.std()]


def test_a_bar_in_a_value_of_format_1_is_still_text(textures, registry, tmp_path):
    registry.register("operator", "named", Named)
    fitted = TextureClassifier('named:pattern="a|b"+lbp', registry=registry).fit(textures.images, textures.labels)
    texframe.save_model(fitted, tmp_path / "m")

    def as_format_1(manifest, _):
        manifest.update(version=1, sharpness=1.0)
        manifest["recipe"]["operator"] = manifest["recipe"]["operator"].replace('"', "")

    rewrite(tmp_path / "m", as_format_1)
    assert texframe.load_model(tmp_path / "m", registry=registry).pipeline.operator.members[0].pattern == "a|b"
