"""The numbers beside the accuracy."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import save_folders
from scipy import stats
from scipy.ndimage import gaussian_filter
from sklearn.dummy import DummyClassifier
from sklearn.metrics import recall_score, roc_auc_score, roc_curve

import texframe
from texframe import Dataset, Protocol, Recipe
from texframe.evaluation.baselines import baseline_notes
from texframe.evaluation.metrics import Roc, accuracy_interval, auc_shares
from texframe.models.class_scores import class_leads
from texframe.reports import figures
from texframe.reports.text import display_order


def grains(blurs, side=40):
    rng = np.random.default_rng(0)
    return [(128 + 99 * gaussian_filter(rng.normal(size=(side, side)), blur)).astype(np.uint8) for blur in blurs]


@pytest.fixture(scope="module")
def tiles():
    labels = ["good"] * 100 + ["crack"] * 20
    return Dataset(grains([1] * 100 + [1.08] * 20), labels)


@pytest.mark.parametrize("classes", [2, 5])
def test_auc_equals_scikit_learns_with_ties(classes):
    rng = np.random.default_rng(0)
    y = rng.integers(0, classes, 200)
    scores = rng.integers(0, 4, (200, classes)) + np.eye(classes)[y]
    leads = class_leads(scores)
    assert auc_shares(scores, y).mean() == pytest.approx(roc_auc_score(np.eye(classes)[y], leads))
    np.testing.assert_allclose(Roc.of(leads[:, 0], y == 0), roc_curve(y == 0, leads[:, 0], drop_intermediate=False)[:2])


def test_the_interval_is_wilsons_for_independent_images_and_wider_for_groups():
    hits = np.arange(400) < 320
    expected = stats.binomtest(320, 400).proportion_ci(method="wilson")
    assert accuracy_interval(hits, np.arange(400), 400, 0) == pytest.approx(expected, abs=0.003)
    expected = stats.binomtest(32, 40).proportion_ci(method="wilson")
    assert accuracy_interval(hits, np.arange(400) // 10, 400, 0) == pytest.approx(expected, abs=0.015)
    low, high = accuracy_interval(np.ones(50, bool), np.arange(50), 50, 0)
    assert (low, high) == (pytest.approx(0.925, abs=0.005), 1)


def test_the_interval_covers_the_truth_with_few_unequal_groups():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(12), np.arange(12) + 4)
    intervals = [
        accuracy_interval(rng.random(len(groups)) < rng.beta(3, 1, 12)[groups], groups, 114, 0) for _ in range(300)
    ]
    assert 0.92 < np.mean([low <= 0.75 <= high for low, high in intervals]) < 0.995


def test_two_classes_get_sensitivity_a_roc_curve_and_every_decision(tiles, cli, tmp_path):
    save_folders(tmp_path / "tiles", tiles.images, tiles.labels)
    found = cli("run", "tiles", "--operator", "lbp", "--json", "--predictions", "p.csv", "--report", "r.html").json
    rows = pd.read_csv("p.csv")
    assert list(rows) == ["path", "label", "group", "draw", "predicted", "score", "p_crack", "p_good"]
    assert (rows.path.nunique(), rows.group.nunique(), sorted(set(rows.draw))) == (120, 120, [0, 1, 2, 3, 4])
    assert (rows.label == rows.predicted).mean() == found["accuracy"]
    np.testing.assert_allclose(rows.score, np.maximum(rows.p_crack, rows.p_good))
    recalls = recall_score(rows.label, rows.predicted, average=None).tolist()
    assert [found[key] for key in ("positive_class", "sensitivity", "specificity")] == ["crack", *recalls]
    aucs = [roc_auc_score(draw.label == "crack", draw.p_crack) for _, draw in rows.groupby("draw")]
    assert 0.7 < found["auc"] == pytest.approx(np.mean(aucs), abs=0.02)  # novelty reorders a few probabilities
    assert found["interval"][0] < found["accuracy"] < found["interval"][1]
    assert "ROC curve" in Path("r.html").read_text("utf-8")
    result = texframe.evaluate("tiles", Recipe("lbp"))
    pd.testing.assert_frame_equal(pd.DataFrame(result.predictions()), rows)
    assert result.roc.area == pytest.approx(result.auc, abs=0.002)
    cli("run", "tiles", "--predictions", "p.txt").refused("must end in .csv")


def test_leaving_one_out_still_has_an_auc(tiles):
    result = texframe.evaluate(tiles.subset(range(85, 115)), Recipe("lbp", classifier="knn"), Protocol(30))
    assert 0.5 < result.auc == pytest.approx(result.roc.area)


@pytest.mark.parametrize(
    ("common", "rare", "positive"),
    [("NG", "OK", "NG"), ("oak", "ash", "ash"), (1, 0, 1), ("crack", "no_crack", "crack")],
)
def test_the_positive_class_is_the_abnormal_or_the_rare_one(common, rare, positive):
    assert (
        texframe.evaluate(Dataset(grains([1] * 9), [common] * 6 + [rare] * 3), Recipe("lbp")).positive_class == positive
    )


def test_a_group_is_decided_by_its_images_vote():
    data = Dataset(grains([1] * 50 + [1.06] * 50), [0] * 50 + [1] * 50, np.arange(100) // 5)
    result = texframe.evaluate(data, Recipe("lbp"))
    rows = pd.DataFrame(result.predictions()).groupby("group")
    assert result.accuracy < result.group_accuracy == (rows.predicted.median() == rows.label.first()).mean()
    mixed = Dataset(data.images, data.labels, np.arange(100) % 10)
    assert texframe.evaluate(mixed, Recipe("lbp")).group_accuracy is None


def test_a_result_that_the_masks_size_explains_is_called_no_better(textures):
    rng = np.random.default_rng(0)
    sides = np.r_[rng.integers(26, 36, 30), rng.integers(50, 70, 30)]
    data = Dataset(
        grains([1] * 60, 80), [0] * 30 + [1] * 30, masks=[np.indices((80, 80)).max(0) < side for side in sides]
    )
    result = texframe.evaluate(data)
    assert result.baselines == {"commonest_class": 0.5, "size": 1}
    assert re.search("is no better than the mask's size alone, which scores 100.0%", baseline_notes(result)[0])
    result = texframe.evaluate(textures, Recipe("lbp"))
    assert (result.baselines, baseline_notes(result)) == ({"commonest_class": 0.25}, [])


def test_compare_does_not_prefer_a_classifier_that_finds_no_defect(cli, tmp_path):
    tiles = Dataset(grains([1] * 200 + [1.05] * 15), ["good"] * 200 + ["crack"] * 15)
    recipes = [Recipe("lbp", classifier=each) for each in (DummyClassifier(), "lda")]
    winners = [
        texframe.compare(tiles, recipes, **metric)[0] for metric in ({}, {"metric": "auc"}, {"metric": "accuracy"})
    ]
    assert [each.sensitivity > 0.5 for each in winners] == [True, True, False]
    save_folders(tmp_path / "tiles", tiles.images, tiles.labels)
    ran = cli("compare", "tiles", "--operator", "lbp", "--operator", "ltp", "--metric", "auc")
    assert "Ranked by AUC" in ran.out
    assert "than always answering 'good', which scores 93.0%" in ran.err
    cli("compare", "tiles", "--metric", "f1").refused("unknown metric 'f1'")


def test_numbered_classes_are_shown_in_order(textures):
    for names in (["-3", "2", "2.5", "10", "a"], ["c2", "c10", "c10b", "d1"]):
        assert [sorted(names)[at] for at in display_order(sorted(names))] == names
    result = texframe.evaluate(Dataset(textures.images[5:], np.repeat(["10", "2", "1", "30"], 10)[5:]), Recipe())
    axes = figures.confusion_matrix(result).axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["1", "2", "10", "30"]
    assert [text.get_text() for text in axes.texts] == ["10", "10", "5", "10"]
