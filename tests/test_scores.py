"""Probabilities that can be believed, and decisions at a chosen sensitivity."""

import csv

import numpy as np
import pytest
from conftest import save_folders
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.linear_model import LogisticRegression

import texframe
from texframe import InputError, TextureClassifier
from texframe.models.sensitivity import Boundary, HeldOutLeads


@pytest.fixture(scope="module")
def halves():
    data = texframe.load_dataset()
    return data.subset(range(0, 360, 2)), data.subset(range(1, 360, 2))


@pytest.fixture(scope="module")
def default_model(halves):
    return TextureClassifier().fit(halves[0].images, halves[0].labels).model_


def accuracy_and_mean_score(model, images, labels):
    probabilities = model.predict_proba(images)
    return np.mean(model.classes_[probabilities.argmax(axis=1)] == labels), probabilities.max(axis=1).mean()


def grains(blurs, seed, side=48):
    rng = np.random.default_rng(seed)
    return [gaussian_filter(rng.normal(size=(side, side)), blur) for blur in blurs]


@pytest.mark.parametrize(("side", "most"), [(80, 1), (32, 0.9), (20, 0.6)])
def test_the_mean_score_follows_the_accuracy_as_images_shrink(side, most, default_model, halves):
    images = [image[:side, :side] for image in halves[1].images]
    accuracy, score = accuracy_and_mean_score(default_model, images, halves[1].labels)
    assert accuracy <= most
    assert score == pytest.approx(accuracy, abs=0.15)


@pytest.mark.parametrize("level", [0, 128])
def test_a_flat_image_gets_no_confident_score(level, default_model):
    assert default_model.predict_proba([np.full((80, 80), level, np.uint8)]).max() < 0.3


def test_a_selector_does_not_see_the_folds_that_calibrate_it():
    images, labels = grains([1] * 260, 0), np.random.default_rng(1).permutation(np.arange(260) % 2)
    model = TextureClassifier("mdlbp", selector="ga:features=30").fit(images[:60], labels[:60]).model_
    accuracy, score = accuracy_and_mean_score(model, images[60:], labels[60:])
    assert score == pytest.approx(accuracy, abs=0.1)


def test_two_images_a_class_give_no_scores_and_three_give_fair_ones(halves):
    train, test = halves
    two, three = (train.subset([at for at in range(180) if at % 15 < count]) for count in (2, 3))
    model = TextureClassifier().fit(two.images, two.labels).model_
    assert {each.score for each in model.predictions(test.images[:9])} == {None}
    with pytest.raises(InputError, match="too few training images"):
        model.predict_proba(test.images)
    model = TextureClassifier().fit(three.images, three.labels).model_
    accuracy, score = accuracy_and_mean_score(model, test.images, test.labels)
    assert score == pytest.approx(accuracy, abs=0.2)


def test_a_hot_pixel_costs_under_two_points(halves):
    train, test = ([image.astype(np.uint16) // 4 + 100 for image in half.images] for half in halves)
    spiked = np.array(test)
    spiked[:, 40, 31] = 65535
    default, published = (
        TextureClassifier(operator, recipe="patterns").fit(train, halves[0].labels)
        for operator in (None, "mdlbp:radii=1,3+clbp+mrelbp")
    )
    assert default.score(spiked, halves[1].labels) > default.score(test, halves[1].labels) - 0.02
    assert published.score(spiked, halves[1].labels) < published.score(test, halves[1].labels) - 0.1


def test_a_model_of_colour_refuses_grey(textures, cli):
    coloured = [np.dstack([image, image.T, 255 - image]) for image in textures.images]
    texframe.save_model(TextureClassifier("lbp", colour="channels").fit(coloured, textures.labels), "m")
    model, grey = texframe.load_model("m"), textures.images[0]
    errors = [each.error for each in model.predictions([grey, coloured[0], np.dstack([grey] * 3)])]
    assert [error and "it is grey, but the model was trained on colour" in error for error in errors] == [
        True,
        None,
        True,
    ]
    for refused in (lambda: model.predict([grey]), lambda: texframe.segment(model, grey)):
        with pytest.raises(InputError, match="trained on colour"):
            refused()
    mixed = TextureClassifier("lbp", colour="channels").fit([grey, *coloured[1:]], textures.labels)
    assert len(mixed.predict([grey])) == 1


@pytest.mark.parametrize("classifier", ["lda", "svm", LogisticRegression(C=1000, max_iter=999)], ids=str)
def test_a_chosen_sensitivity_holds_on_new_images(classifier, tmp_path):
    labels = np.array(["good", "crack"] * 500)
    images = grains(np.where(labels == "good", 1, 1.04), 0)
    texframe.save_model(TextureClassifier("lbp", classifier=classifier).fit(images[:400], labels[:400]), tmp_path / "m")
    model = texframe.load_model(tmp_path / "m")
    for share in (0.5, 0.95):
        said = np.array([each.label for each in model.predictions(images[400:], sensitivity={"crack": share})])
        assert np.mean(said[1::2] == "crack") == pytest.approx(share, abs=0.08 if share < 0.9 else 0.04)
    assert 0.6 < np.mean(model.predict(images[401::2]) == "crack") < 0.88


def test_the_boundary_is_the_conformal_quantile_and_is_not_raised_for_nothing():
    y = np.repeat([0, 1], [39, 5])
    overlapping = HeldOutLeads.of(np.c_[np.r_[np.arange(39) - 9.0, 20, -1, -1, -1, -1], np.zeros(44)], y)
    assert Boundary.at({"a": 0.95}, "ab", overlapping).threshold == -8  # two of 40 gaps lie below the second lead
    apart = HeldOutLeads.of(np.c_[np.where(y, -1.0, 5), np.zeros(44)], y)
    assert Boundary.at({"a": 0.95}, "ab", apart).winners(np.array([[0.1, 0], [-0.1, 0]])).tolist() == [0, 1]
    with pytest.warns(UserWarning, match=r"5 training images of 'b' .* only about 0\.83; 0\.95 needs 19"):
        Boundary.at({"b": 0.95}, "ab", apart)


def test_predict_gives_every_probability_the_novelty_and_its_accuracy(cli, folders, textures):
    assert cli("run", folders, "--operator", "lbp", "--save", "m").status == 0
    save_folders(
        folders.parent / "new", [*textures.images[::4], np.eye(80, dtype=np.uint8)], [*textures.labels[::4], "eye"]
    )
    ran = cli("predict", "m", "new", "--json", "--reject", "0.03")
    unknown, *known = ran.json
    assert unknown["unknown"]
    assert unknown["novelty"] > max(row["novelty"] for row in known)
    for row in known:
        assert row[f"p_{row['label']}"] == row["score"]
        assert sum(row[f"p_{label}"] for label in set(textures.labels)) == pytest.approx(1)
    right = np.mean([row["label"] == row["true_label"] for row in known])
    assert f"Accuracy: {right:.2%} of 10 labelled images" in ran.err
    assert "1 image of classes that the model lacks (eye); 1 are marked unknown" in ran.err
    ran = cli("predict", "m", "new", "-o", "out.csv", "--sensitivity", "sand=0.9")
    assert "Sensitivity: 100.00% for sand" in ran.err
    with open("out.csv", encoding="utf-8-sig") as file:  # noqa: PTH123
        assert next(csv.reader(file))[-6:] == ["novelty", "true_label", "p_ripples", "p_sand", "p_spots", "p_veins"]
    Image.fromarray(textures.images[0]).save("one.png")
    assert "Accuracy" not in cli("predict", "m", "one.png").err


@pytest.mark.parametrize(
    ("option", "words"),
    [("sand", "a class and a share"), ("snad=0.9", "Did you mean 'sand'"), ("sand=95", "between 0 and 1")],
)
def test_a_bad_sensitivity_is_refused_before_any_output(option, words, cli, folders):
    cli("run", folders, "--operator", "lbp", "--save", "m")
    ran = cli("predict", "m", folders, "--sensitivity", option)
    ran.refused("--sensitivity", words)
    assert ran.out == ""
