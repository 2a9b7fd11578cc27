"""Outside estimators and tables of features are ranked on the same draws."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import texframe
from texframe import Dataset, InputError, Recipe, TextureClassifier, TextureFeatures


def test_they_score_what_scikit_learn_gives_on_the_same_draws():
    data = texframe.load_dataset().subset(range(0, 360, 3))
    table, pipeline = texframe.extract(data.images, "lbp"), make_pipeline(TextureFeatures("lbp"), LogisticRegression())
    methods = {
        "own": Recipe("lbp", classifier="knn:distance=euclidean"),
        "pipeline": pipeline,
        "neighbours": (table, KNeighborsClassifier(1)),
        "frame": pd.DataFrame(table * 1e6),
        "noise": np.random.default_rng(0).random((120, 5)),
    }
    ranked = texframe.compare(data, methods)
    found = {result.name: result for result in ranked}
    splits = [(draw.train, draw.test) for draw in found["own"].draws]
    assert found["pipeline"].accuracies == cross_val_score(pipeline, data.images, data.labels, cv=splits).tolist()
    assert found["neighbours"].accuracies == found["own"].accuracies
    assert (found["frame"].accuracy > 0.6, found["frame"].to_dict()["classifier"]) == (True, "lda")
    assert (ranked[-1].name, ranked[-1].p_value < 0.05) == ("noise", True)
    assert 0 < found["pipeline"].predictions()[0]["score"] < 1
    assert found["frame"].predictions()[0]["score"] is None


def test_a_table_keeps_its_rows_when_images_are_skipped_and_copies_share_a_fold(textures):
    images, labels = (
        ["missing.png", *textures.images, textures.images[0].T],
        ["sand", *textures.labels, textures.labels[0]],
    )
    table = np.unique(labels, return_inverse=True)[1][:, None]
    (result,) = texframe.compare(Dataset(images, labels), [(table, "knn")], skip_bad=True)
    assert (result.accuracy, result.to_dict()["n_groups"]) == (1, 40)
    assert texframe.evaluate(textures, table[1:-1], texframe.Protocol(duplicates="exact")).accuracy == 1


def test_masks_reach_an_estimator_or_it_is_refused(textures):
    beside = [np.hstack([image, textures.images[0]]) for image in textures.images]
    right = Dataset(beside, textures.labels, masks=[np.indices((80, 160))[1] >= 80 + at for at in range(10)] * 4)
    protocol = texframe.Protocol(2, duplicates="exact")
    assert texframe.compare(right, [TextureClassifier("lbp")], protocol)[0].accuracy < 0.5
    with pytest.raises(InputError, match="takes no masks"):
        texframe.compare(right, [make_pipeline(TextureFeatures(), LogisticRegression())])


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (np.zeros((39, 2)), "39 rows for 40 images"),
        (np.full((40, 2), np.nan), "NaN or infinity for image 0"),
        (len, "is no recipe, estimator or table"),
        (TextureFeatures(), "needs the methods fit and predict"),
        (LogisticRegression(), r"LogisticRegression\(\) failed"),
    ],
)
def test_what_cannot_be_compared_is_named(method, message, textures):
    with pytest.raises(InputError, match=message):
        texframe.compare(textures, [method])


def test_other_methods_get_the_regions_of_scans_as_samples_or_are_refused():
    rng, regions = np.random.default_rng(0), np.ones((4, 20, 20), np.uint8)
    regions[:, 10:] = 2
    scans = [texframe.Volume(rng.random(regions.shape)) for _ in range(6)]
    data = Dataset(scans, [""] * 6, regions=[texframe.Volume(regions)] * 6)
    (result,) = texframe.compare(data, [np.tile(np.eye(2), (6, 1)) + rng.normal(0, 0.01, (12, 2))])
    assert (result.accuracy, result.facts["n_images"]) == (1, 12)
    with pytest.raises(InputError, match="takes no masks"):
        texframe.compare(data, [make_pipeline(TextureFeatures("lbp"), KNeighborsClassifier())])
    painted = Dataset([rng.random((20, 20))] * 6, [""] * 6, regions=[regions[0]] * 6)
    with pytest.raises(InputError, match="samples are windows"):
        texframe.compare(painted, [np.eye(6)])
    with pytest.raises(InputError, match="list of recipes"):
        texframe.compare(painted, "patterns")
