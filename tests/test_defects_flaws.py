"""The flaws that are drawn on good images, and what the detector learns from them."""

from dataclasses import replace

import numpy as np
import pytest
from flawed import OPERATOR, surfaces
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

import texframe
from texframe.features.layout import Layout
from texframe.models.defects import bank, learning
from texframe.models.defects.cells import View
from texframe.models.defects.flawed_cells import FlawedCell, flawed_cells
from texframe.models.defects.flaws import FLAWS_AN_IMAGE, KINDS, draw_flaws

pytestmark = pytest.mark.filterwarnings("ignore:too few good images")


def layout_of(spec):
    return Layout(texframe.get_registry().create("operator", spec))


def drawn(planes, mask=None, first_kind=0):
    (sample,), flaws = draw_flaws([texframe.Sample(planes, mask)], first_kind, np.random.default_rng(first_kind))
    return sample.planes, flaws


@pytest.mark.parametrize("first_kind", range(len(KINDS)))
@pytest.mark.parametrize(("dtype", "offset"), [("u1", 0), ("u2", 30_000), ("i2", -900), ("f4", 0.25)])
def test_each_flaw_changes_its_own_pixels_within_the_images_range(first_kind, dtype, offset):
    image = surfaces(1, (200, 260))[0].astype(dtype) + offset
    before = image.copy()
    (flawed, twin), flaws = drawn([image, image], first_kind=first_kind)
    assert [flaw.kind for flaw in flaws] == [(first_kind + turn) % len(KINDS) for turn in range(FLAWS_AN_IMAGE)]
    assert np.array_equal(image, before)
    assert np.array_equal(flawed, twin)
    assert flawed.dtype == image.dtype
    assert dtype == "u1" or image.min() <= flawed.min() <= flawed.max() <= image.max()
    assert not (flawed != image)[sum(flaw.opacity for flaw in flaws) == 0].any()
    for flaw in flaws:
        assert (flawed != image)[flaw.opacity > flaw.opacity.max() / 2].mean() > 0.8


@pytest.mark.parametrize("first_kind", [0, 4, 7])
def test_nothing_outside_a_mask_has_a_part_in_a_flaw(first_kind):
    image, mask = surfaces(1, (200, 200))[0].astype(float), np.indices((200, 200))[1] < 90
    (plain,), flaws = drawn([image], mask, first_kind)
    (gappy,), _ = drawn([np.where(mask, image, np.nan)], mask, first_kind)
    assert np.array_equal(plain, gappy)
    assert [flaw.opacity[~mask].any() for flaw in flaws] == [False, False]


def test_flaws_find_a_small_mask_in_a_large_image():
    (image,), mask = surfaces(1, (900, 1200)), np.zeros((900, 1200), bool)
    mask[760:890, 1040:1190] = True
    cells = flawed_cells(image, mask, layout_of("lbp"), View(160, 160), 1, np.random.default_rng(0))
    assert {cell.kind for cell in cells} == {4, 5, 6, 7}


def test_a_flaws_direction_is_fishers(monkeypatch):
    monkeypatch.setattr(bank, "FLAW_RIDGE", 1e-6)
    rng = np.random.default_rng(0)
    good, shift = rng.normal(size=(2000, 6)) @ rng.normal(size=(6, 6)), rng.normal(size=6)
    fitted = bank.Bank.fit(good, [FlawedCell(3, good.mean(axis=0) + shift)], layout_of("lbp"), 0)
    both = np.r_[good, good + shift], np.repeat([0, 1], len(good))
    (expected,), (direction,) = LinearDiscriminantAnalysis().fit(*both).coef_, fitted.flaw_axes.T
    np.testing.assert_allclose(direction / np.linalg.norm(direction), expected / np.linalg.norm(expected), atol=1e-3)


def test_faint_scratches_rank_higher_for_the_drawn_flaws():
    model, good = texframe.DefectDetector(OPERATOR).fit(surfaces(40)).model_, surfaces(120, seed=1)
    scratched = [image.copy() for image in good[60:]]
    for image in scratched:
        image[48, 35:60] //= 2
    plain = replace(model, weights=model.weights * [1, 1, 0])
    ours, without = (
        roc_auc_score([0] * 60 + [1] * 60, -each.score_samples(good[:60] + scratched)) for each in (model, plain)
    )
    assert ours > without + 0.02


def test_no_flaw_of_a_held_out_image_sets_its_score(monkeypatch):
    owners, fits = {}, []

    def recording_cells(image, *arguments):
        cells = flawed_cells(image, *arguments)
        owners.update({id(cell): id(image) for cell in cells})
        return cells

    def recording_fit(vectors, flawed, *arguments, fit=bank.Bank.fit):
        fits.append({owners[id(cell)] for cell in flawed})
        return fit(vectors, flawed, *arguments)

    monkeypatch.setattr(learning, "flawed_cells", recording_cells)
    monkeypatch.setattr(bank.Bank, "fit", recording_fit)
    images = surfaces(5)
    texframe.DefectDetector("lbp").fit(images)
    everyone = set(map(id, images))
    assert fits == [*(everyone - {id(image)} for image in images), everyone]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_good_images_without_any_variation_can_be_learned():
    good = [np.full((64, 64), level, np.float32) for level in range(4)]
    detector = texframe.DefectDetector("lbp", duplicates="exact").fit(good)
    assert detector.predict([good[0] + 9, surfaces(1, (64, 64))[0]]).tolist() == [1, -1]
