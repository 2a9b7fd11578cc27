"""Defects with the default operator, and on public data."""

import numpy as np
import pytest
from flawed import covers, flawed, surfaces

import texframe

pytest.importorskip("transformers", reason="the neural extra is not installed")
pytestmark = pytest.mark.filterwarnings("ignore:too few good images", "ignore:.* much larger than the good images")


@pytest.fixture(scope="module")
def detector():
    return texframe.DefectDetector().fit(surfaces(8, (400, 400)))


def test_the_default_finds_a_flaw_and_a_wrong_surface(detector, tmp_path):
    (image,) = surfaces(1, (400, 400), seed=1)
    texframe.save_model(detector, tmp_path / "m.tfm")
    good, bad, blank = texframe.load_model(tmp_path / "m.tfm").inspect(
        [image, flawed(image, 200, 100), image * 0 + 128]
    )
    assert (good.defective, bad.defective, blank.defective) == (False, True, True)
    assert covers(bad.boxes[0], 210, 110)
    assert bad.score == detector.inspect([flawed(image, 200, 100)])[0].score


def test_a_flaw_of_ten_pixels_in_sixteen_million_is_seen(detector):
    (found,) = detector.inspect([flawed(surfaces(1, (4000, 4000), seed=1)[0], 3120, 2505, 10)])
    assert found.defective
    assert covers(found.boxes[0], 3125, 2510)


def test_nothing_outside_a_mask_reaches_the_network(detector):
    (image,), mask = surfaces(1, (300, 300), seed=1), np.indices((300, 300))[1] < 170
    plain, outside, inside = detector.inspect([image, flawed(image, 172, 90), flawed(image, 80, 90)], [mask] * 3)
    assert plain.score == outside.score < inside.score


def test_kolektors_cracks(cli, real_data):
    result = cli("defects", "learn", real_data / "KolektorSDD_half", "--json").json
    assert result["image_auroc"] >= 0.98
    assert result["pixel_auroc"] >= 0.99
    assert result["false_alarm_rate"] <= 0.1
