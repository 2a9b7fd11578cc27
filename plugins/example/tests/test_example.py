import numpy as np
import pytest

import texframe
from texframe import testing


@pytest.mark.parametrize(
    ("check", "spec"),
    [
        (testing.check_operator, "cslbp:radius=2"),
        (testing.check_operator, "haralick"),
        (testing.check_operator, "textons:words=8"),
        (testing.check_splitter, "rings"),
        (testing.check_selector, "percentile:percentile=30"),
        (testing.check_classifier, "trees:n_estimators=10"),
    ],
)
def test_keeps_the_contract(check, spec):
    check(spec)


def test_cslbp_sets_a_bit_for_each_brighter_side():
    operator = texframe.get_registry().create("operator", "cslbp")
    assert operator.codes(np.array([[1, 9, 1], [1, 5, 9], [1, 1, 1]]))[0].tolist() == [[0b0101]]


def test_all_five_work_together_and_in_a_saved_model(tmp_path):
    data = texframe.load_dataset()
    model = texframe.TextureClassifier(
        "cslbp+haralick", splitter="rings:n=2", selector="percentile:percentile=80", classifier="trees:n_estimators=30"
    ).fit(data.images[::2], data.labels[::2])
    texframe.save_model(model, tmp_path / "model")
    loaded, unseen = texframe.load_model(tmp_path / "model"), data.images[1::6]
    assert np.array_equal(loaded.predict_proba(unseen), model.predict_proba(unseen))
    assert loaded.score(unseen, data.labels[1::6]) > 0.6


def test_textons_are_learned_and_saved(tmp_path):
    data = texframe.load_dataset().subset(range(0, 360, 3))
    fitted = texframe.TextureClassifier("textons", classifier="lda").fit(data.images[::2], data.labels[::2])
    texframe.save_model(fitted, tmp_path / "model")
    loaded, unseen = texframe.load_model(tmp_path / "model"), data.images[1::2]
    assert np.array_equal(loaded.predict_proba(unseen), fitted.predict_proba(unseen))
    assert loaded.score(unseen, data.labels[1::2]) > 0.5
