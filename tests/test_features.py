"""From code maps to vectors: parts, masks, tiles, colour, norms and joins."""

import numpy as np
import pytest
import reference
from PIL import Image

import texframe
from texframe import InputError, extract
from texframe.data.samples import Sample
from texframe.data.sources import MaskFiles
from texframe.features import code_map
from texframe.features.copies import Copy
from texframe.features.extraction import extract_layout, layout_for
from texframe_builtin.operators.base import RingOperator
from texframe_builtin.operators.lbp import LBP

ALL = "lbp+mdlbp+ltp:threshold=0.2sd+clbp+mrelbp+var"


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("k", [1, 3, 10])
@pytest.mark.parametrize("name", ["local", "periodic"])
def test_parts_follow_their_formulas(name, k):
    images = [noise(47, 61, seed=seed) for seed in range(3)]
    y, x = np.indices((37, 51))
    parts = y * k // 37 * k + x * k // 51 if name == "local" else y % k * k + x % k
    expected = [
        np.bincount((parts * 1000 + reference.mdlbp(image)[0]).ravel(), minlength=k * k * 1000) for image in images
    ]
    counts = extract(images, "mdlbp", splitter=f"{name}:n={k * k}", norm="none")
    np.testing.assert_array_equal(counts, np.reshape(expected, (3, k * k, 1000)))


@pytest.mark.parametrize("splitter", [None, "local:n=4"])
def test_batches_and_threads_change_nothing(splitter):
    images = [noise(*((40, 33) if seed % 7 else (29, 50)), seed=seed) for seed in range(30)]
    images[4] = images[4] / 255
    alone = np.concatenate([extract([image], ALL, splitter=splitter, n_jobs=1) for image in images])
    for n_jobs in (1, 3):
        np.testing.assert_array_equal(extract(images, ALL, splitter=splitter, n_jobs=n_jobs), alone)
    np.testing.assert_array_equal(extract(np.stack(images[1:4]), ALL, splitter=splitter), alone[1:4])


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("splitter", [None, "local:n=9", "periodic:n=4"])
def test_tiles_give_the_result_of_one_piece(splitter, masked, monkeypatch):
    image = noise(330, 251) // 2 + np.arange(251, dtype=np.uint8) // 2
    masks = [np.hypot(*np.indices(image.shape) - 90) < 200] if masked else None
    whole = extract([image], ALL, splitter=splitter, masks=masks, norm="none")
    for operator in (texframe.PatternOperator, RingOperator):
        monkeypatch.setattr(operator, "tile_pixels", 3000)
    monkeypatch.setattr(code_map, "TILE_WIDTH", 70)
    np.testing.assert_array_equal(extract([image], ALL, splitter=splitter, masks=masks, norm="none"), whole)


def test_what_lies_outside_a_mask_changes_nothing():
    image, mask = noise(90, 80), np.hypot(*np.indices((90, 80)) - 30) < 45
    with_nan, transparent = np.where(mask, image, np.nan), np.dstack([image] * 3 + [mask * np.uint8(9)])
    others = [np.where(mask, image, noise(90, 80, seed=1)), np.where(mask, image, 1e9)]
    masked = extract([image, *others], ALL, masks=[mask, mask * 255, mask], norm="none")
    implied = extract([with_nan, transparent, np.ma.array(image, mask=~mask)], ALL, norm="none")
    assert (np.vstack([masked, implied]) == masked[0]).all()
    assert masked[0].sum() < extract([image], ALL, norm="none").sum()


def test_a_rectangular_mask_is_a_crop():
    image, mask = noise(90, 80), np.zeros((90, 80), bool)
    mask[7:70, 20:] = True
    spec = "mdlbp+clbp+var"
    np.testing.assert_array_equal(extract([image], spec, masks=[mask]), extract([image[7:70, 20:]], spec))
    # mrelbp's medians reach four pixels further than its circles, except at the image's own edge.
    assert extract([image], "mrelbp", masks=[mask], norm="none").sum() == 4 * (63 - 24) * (60 - 20)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (np.zeros((30, 30)), "mask is empty"),
        (np.ones((30, 31)), "mask is 31×30 pixels, but the image is 30×30"),
        (np.eye(30), "leaves no pixel"),
    ],
)
def test_useless_masks_are_errors(mask, message):
    with pytest.raises(InputError, match=f"image 0: .*{message}"):
        extract([noise(30, 30)], masks=[mask])


def test_norms():
    counts, hellinger, l1, l2 = (
        extract([noise(30, 30)], "lbp:radii=1,2", norm=norm)[0] for norm in ("none", "hellinger", "l1", "l2")
    )
    np.testing.assert_allclose(l1, counts / 26**2)
    np.testing.assert_allclose(hellinger, np.sqrt(counts / 26**2))
    np.testing.assert_allclose(l2, counts / np.linalg.norm(counts))


@pytest.mark.parametrize(("norm", "order", "length"), [("hellinger", 2, 1), ("l1", 1, 1), ("l2", 2, 0.5**0.5)])
def test_joined_operators_weigh_the_same(norm, order, length):
    vector = extract([noise(40, 40)], "lbp+mrelbp", norm=norm)[0]
    np.testing.assert_allclose([np.linalg.norm(piece, order) for piece in (vector[:10], vector[10:])], length)


def test_grey_is_pillows_luma():
    colour = noise(30, 30, 3)
    np.testing.assert_array_equal(
        extract([colour], "mrlbp"), extract([np.asarray(Image.fromarray(colour).convert("L"))], "mrlbp")
    )


def test_colour_channels_and_opponents():
    colour = noise(30, 31, 3)
    red, green, blue = np.moveaxis(colour, 2, 0)
    pairs = [(red, None), (green, None), (blue, None), (green, red), (blue, red), (blue, green)]
    expected = np.concatenate(
        [np.bincount(reference.lbp(plane, centre=centre)[0].ravel(), minlength=10) for plane, centre in pairs]
    )
    np.testing.assert_array_equal(extract([colour], "lbp", colour="opponent", norm="none")[0], expected)
    np.testing.assert_array_equal(extract([colour], "lbp", colour="channels", norm="none")[0], expected[:30])
    assert texframe.feature_names("lbp", colour="opponent")[30] == "lbp_R>G_r1=00000000"


@pytest.mark.parametrize("spec", ["ltp", "clbp", "mrelbp"])
def test_equal_channels_are_their_own_opponents(spec):
    blocks = extract([noise(40, 40)], spec, colour="opponent", norm="none").reshape(6, -1)
    assert (blocks == extract([noise(40, 40)], spec, norm="none")).all()


def test_many_bands():
    assert extract([noise(20, 20, 5)], "lbp", colour="opponent").shape == (1, 10 * (5 + 10))
    with pytest.raises(InputError, match=r"5 bands.*channels"):
        extract([noise(20, 20, 5)], "lbp")
    with pytest.raises(InputError, match="image 1: has 3 bands, where 5"):
        extract([noise(20, 20, 5), noise(20, 20, 3)], "lbp", colour="channels")


@pytest.mark.parametrize("images", [noise(30, 30), noise(30, 30, 3), "one.png"])
def test_a_bare_image_is_refused_with_the_fix(images):
    with pytest.raises(InputError, match=r"pass \[image\]"):
        extract(images)


def test_every_bad_image_is_named():
    with pytest.raises(InputError, match=r"(?s)2 images.*image 0: 9×9 pixels is smaller.*image 2: its 2×2 codes"):
        extract([noise(9, 9), noise(40, 40), noise(12, 12)], splitter="local:n=9")


@pytest.mark.parametrize("border", ["reflect", "symmetric", "edge", "wrap"])
def test_code_maps_have_the_images_size(border):
    image = noise(20, 23)
    np.testing.assert_array_equal(texframe.code_maps(image, border=border), reference.lbp(np.pad(image, 1, border)))
    np.testing.assert_array_equal(
        texframe.code_maps(image, border="ignore")[0], np.pad(reference.lbp(image)[0], 1, constant_values=-1)
    )


@pytest.mark.parametrize("copy", [Copy(0.75), Copy(1.33), Copy(1, 22.5)])
def test_copies_depend_neither_on_depth_nor_on_what_is_masked(copy, textures):
    image, mask = textures.images[0], np.indices((80, 80))[0] < 70
    forms = [image, image * np.uint16(257), (image / 255).astype(np.float32), np.where(mask, image, np.nan)]
    copies = [copy.of(Sample([form], mask)) for form in forms]
    features = extract([each.planes[0] for each in copies], "mdlbp", masks=[each.mask for each in copies])
    assert (features == features[0]).all()
    assert copies[0].shape == (round(80 * copy.scale),) * 2


def test_narrow_images_are_not_mistaken_for_colour_nor_the_reverse():
    assert extract([noise(9, 3), noise(9, 3)], "lbp", norm="none").sum(axis=1).tolist() == [7, 7]
    with pytest.raises(InputError, match="for colour"):
        LBP().codes(noise(30, 30, 3))


def test_one_bad_image_does_not_condemn_its_stack():
    images = [noise(30, 30, seed=seed) / 255 for seed in range(3)]
    images[1] *= 1e300
    with pytest.raises(InputError, match=r"^image 1: has NaN, infinite or enormous pixels$"):
        extract(images, "lbp+clbp", n_jobs=1)
    kept, problems = extract_layout(images, None, layout_for(images, "lbp+clbp", None, "grey", None), "none")
    np.testing.assert_array_equal(kept, extract(images[::2], "lbp+clbp", norm="none"))
    assert list(problems) == [1]


def test_operators_are_told_apart_by_their_parameters_and_not_their_repr():
    class Quiet(LBP):
        def __repr__(self):
            return "Quiet"

    joined = texframe.Joined([Quiet(radii=1), Quiet(radii=2)])
    np.testing.assert_array_equal(extract([noise(30, 30)], joined), extract([noise(30, 30)], "lbp+lbp:radii=2"))


def test_several_masks_of_one_image_add_up(tmp_path):
    x = np.indices((40, 40))[1]
    for name, inside in (("a.png", x < 15), ("b.png", x > 25)):
        Image.fromarray(inside).save(tmp_path / name)
    both = extract(
        [noise(40, 40)] * 2, masks=[MaskFiles((tmp_path / "a.png", tmp_path / "b.png")), (x < 15) | (x > 25)]
    )
    np.testing.assert_array_equal(*both)
