"""Accuracy on public data, against the papers and the project's targets."""

import numpy as np
import pytest
from PIL import Image

import texframe
from texframe import Protocol, Recipe


def accuracies(data, recipes, protocol=None):
    by_specs = {
        tuple(result.specs.values()): 100 * result.accuracy for result in texframe.compare(data, recipes, protocol)
    }
    return [by_specs[tuple(recipe.resolve().specs.values())] for recipe in recipes]


def test_doshi_and_schaefers_table_1(real_data):
    published = {"lbp:radii=1,3": 95.81, "mdlbp:radii=1,3": 97.58, "lbp:radii=1,3,5": 94.61, "mdlbp": 95.34}
    ours = accuracies(real_data / "Outex_TC_00010", [Recipe(operator, norm="l2") for operator in published])
    assert ours == pytest.approx(list(published.values()), abs=0.7)


def test_tc10_with_our_defaults(real_data):
    split = [Recipe("mdlbp", f"{name}:n=25") for name in ("local", "periodic")]
    recipes = [Recipe("mdlbp"), Recipe("mdlbp", selector="ga"), Recipe("mrelbp"), Recipe(), *split]
    plain, selected, mrelbp, best, *in_parts = accuracies(real_data / "Outex_TC_00010", recipes)
    assert plain >= 98.7
    assert selected >= 98.5
    assert mrelbp >= 99.7
    assert best >= 99.9
    assert min(in_parts) >= plain - 2.5


def test_the_default_ga_on_tc10(real_data):
    data = texframe.load_dataset(real_data / "Outex_TC_00010").subset(range(480))
    X, specs = (
        texframe.extract(data.images),
        ("ga:random_state=0", "mrmr", "ga:preset=paper:population=5000:random_state=0"),
    )
    ours, greedy, paper = (texframe.get_registry().create("selector", spec).fit(X, data.labels).phi_ for spec in specs)
    assert ours > max(greedy, paper)
    assert (ours, paper) == pytest.approx((0.5653, 0.5622), abs=0.001)


@pytest.mark.parametrize(
    ("name", "protocol", "target"),
    [
        ("Outex_TC_00012_unrotated", None, 99.8),
        ("KTH-TIPS", Protocol(train_per_class=40, repeats=10, duplicates="exact"), 98.4),
        ("KTH-TIPS", Protocol(train_per_class=5, repeats=10, duplicates="exact"), 84),
    ],
)
def test_the_default_recipe(real_data, name, protocol, target):
    assert accuracies(real_data / name, [Recipe()], protocol)[0] >= target


def test_colour_makes_a_third_fewer_errors(real_data):
    recipes = [Recipe(colour=colour) for colour in ("grey", "opponent")]
    grey, colour = accuracies(
        real_data / "USPTex_30", recipes, Protocol(train_per_class=6, repeats=10, duplicates="exact")
    )
    assert 100 - colour <= (100 - grey) * 2 / 3


@pytest.mark.parametrize(
    ("cost", "expected"), [(1, [75.2, 87.1, 86.4, 75.4, 87.0]), (100, [91.6, 93.7, 93.3, 90.9, 92.0])]
)
def test_splitting_on_kth_tips_matches_the_numpy_reference(real_data, cost, expected):
    rows = [("none", None), ("local", "ts"), ("local", "is"), ("local", "es"), ("periodic", "ts")]
    recipes = [Recipe("mrlbp", *row, classifier=f"linear-svm:C={cost}", norm="l2") for row in rows]
    ours = accuracies(real_data / "KTH-TIPS", recipes, Protocol(train_per_class=20, repeats=32, duplicates="exact"))
    assert ours == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("operator", [None, "mdlbp"])
def test_scores_and_rejection_with_classes_left_out(real_data, operator):
    data = texframe.load_dataset(real_data / "KTH-TIPS")
    is_new, in_half = (
        np.isin(data.labels, ["aluminium_foil", "corduroy", "styrofoam"]),
        np.random.default_rng(0).random(810) < 0.5,
    )
    train, known, new = (data.subset(np.flatnonzero(rows)) for rows in (~is_new & in_half, ~is_new & ~in_half, is_new))
    model = texframe.TextureClassifier(operator).fit(train.images, train.labels).model_
    alarms, caught = (
        np.mean([each.unknown for each in model.predictions(side.images, reject=0.1)]) for side in (known, new)
    )
    assert 0.05 < alarms < 0.16
    assert caught > 0.7
    assert model.predict_proba(known.images).max(axis=1).mean() == pytest.approx(
        model.score(known.images, known.labels), abs=0.03
    )


@pytest.mark.parametrize("options", [{}, {"splitter": "local:n=9"}, {"operator": "mdlbp", "splitter": "local:n=25"}])
def test_a_mosaic_of_unseen_kylberg_images(real_data, options):
    data = texframe.load_dataset(real_data / "Kylberg_6x40")
    train = data.subset([at for at in range(240) if at % 40 < 10])
    model = texframe.TextureClassifier(**options).fit(train.images, train.labels)
    for classes in ([[0, 1], [2, 3]], [[5, 2], [4, 0]], [[3, 5], [1, 4]]):
        mosaic = np.block([[np.asarray(Image.open(data.images[40 * at + 35])) for at in row] for row in classes])
        assert np.mean(texframe.segment(model, mosaic).labels == np.kron(classes, np.ones((576, 576)))) >= 0.9


def test_hippocampus_regions_beat_their_baselines(real_data):
    pytest.importorskip("nibabel")
    scans, labels = (sorted((real_data / "Hippocampus_60" / each).iterdir()) for each in ("images", "labels"))
    result = texframe.evaluate(texframe.Dataset(scans, [""] * len(scans), regions=labels), texframe.Recipe("lbp-top"))
    assert result.to_dict()["n_groups"] == 60
    assert result.accuracy > 0.95 > 0.7 > max(result.baselines.values())
