"""Masks that come with a dataset are told from its images."""

import numpy as np
import pytest
from PIL import Image, ImageFilter
from test_datasets import listed

from texframe import InputError, load_dataset
from texframe.data.layouts import mask_content
from texframe.data.series import PROBES
from texframe.data.sources import MaskFiles

ROWS, COLUMNS = np.indices((48, 48))
DISC = ((ROWS - 20) ** 2 + (COLUMNS - 24) ** 2 < 200) * np.uint8(255)
PHOTO = np.random.default_rng(0).integers(0, 256, DISC.shape, np.uint8)
BLACK_AND_WHITE = (PHOTO > 127) * np.uint8(255)


def save(root, picture, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(root / name)
    return root


def found(dataset, root):
    return [mask and mask.removeprefix(f"{root}/") for mask in dataset.found_masks]


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{}/{}.png", "{}/{}_mask.png"),
        ("{}/{}.jpg", "{}/{}-GT.jpg"),
        ("{}/Part{}.jpg", "{}/Part{}_label.bmp"),
        ("{}/{}.png", "{}/mask_{}.png"),
        ("{}/{}_image.png", "{}/{}_mask.png"),
        ("{}/Imgs/{}.jpg", "{}/Imgs/{}.png"),
        ("{}/{}.png", "{}/{}.tif"),
        ("{}/images/{}.png", "{}/masks/{}.png"),
        ("{}/{}.jpg", "{}/mask/{}.png"),
        ("images/{}/{}.jpg", "masks/{}/{}.png"),
        ("zip/imagesTr/{}/{}.png", "zip/labelsTr/{}/{}.png"),
        ("images/{0}/{0}{1}.jpg", "Ground Truth/{0}{1}_segmentation.png"),
        ("{}/{}.png", "{}_masks/{}.png"),
        ("{}/{}.png", "labels/{}/{}.png"),
        ("train/{}/{}.png", "train_masks/{}/{}_mask.gif"),
    ],
)
def test_masks_are_no_images(tmp_path, image, mask):
    keys = [(label, number) for label in "ab" for number in range(2)]
    images, masks = ([name.format(*key) for key in keys] for name in (image, mask))
    dataset = load_dataset(save(save(tmp_path, PHOTO, *images), DISC, *masks))
    assert listed(dataset, tmp_path) == list(zip(images, "aabb", strict=True))
    assert (found(dataset, tmp_path), dataset.masks, dataset.groups) == (masks, None, None)
    assert dataset.summary()[2:] == ["Masks: found for 4 images, not used"]
    assert set(dataset.files()) == {str(tmp_path / name) for name in images + masks}
    assert load_dataset(tmp_path, labelled=False).paths == dataset.paths
    used = load_dataset(tmp_path, masks=True).subset([3])
    assert (used.masks, used.summary()[2:]) == ([str(tmp_path / masks[3])], ["Masks: used for 1 image"])


@pytest.mark.parametrize(
    "mask",
    [DISC * 0, DISC // 255, np.asarray(Image.fromarray(DISC).filter(ImageFilter.BoxBlur(1))), (ROWS // 8).astype("u1")],
    ids=["black", "zero and one", "soft", "several values"],
)
def test_what_a_mask_may_hold(tmp_path, mask):
    assert found(load_dataset(save(save(tmp_path, PHOTO, "x.jpg"), mask, "x.png")), tmp_path) == ["x.png"]


def test_several_masks_of_one_image_and_a_mask_of_none(tmp_path):
    masks = ["a/x (1)_mask.png", "a/x (1)_mask_1.png"]
    dataset = load_dataset(save(save(tmp_path, PHOTO, "a/x (1).png"), DISC, *masks, "a/x (2)_mask.png"), masks=True)
    assert dataset.masks == [MaskFiles(tuple(str(tmp_path / name) for name in masks))]
    assert dataset.summary()[-1] == "Left out: 1 mask without an image (a/x (2)_mask.png)"
    assert len(dataset.files()) == 4


def test_mvtec_ads_layout(tmp_path):
    save(tmp_path, PHOTO, "test/crack/000.png", "test/good/000.png", "train/good/000.png")
    dataset = load_dataset(save(tmp_path, DISC, "ground_truth/crack/000_mask.png"))
    assert (dataset.labels, dataset.trainable.tolist()) == (["crack", "good", "good"], [2])
    assert found(dataset, tmp_path) == ["ground_truth/crack/000_mask.png", None, None]
    with pytest.raises(InputError, match=r"no mask for 2 of 3 images, such as .*test/good/000\.png"):
        load_dataset(tmp_path, masks=True)


def test_masks_that_fit_several_images_are_no_class(tmp_path):
    dataset = load_dataset(save(save(tmp_path, PHOTO, "a/1.png", "b/1.png"), DISC, "masks/1.png"))
    assert (dataset.labels, dataset.found_masks) == (["a", "b"], None)


def test_a_mask_does_not_go_to_a_namesake_of_another_class(tmp_path):
    save(save(tmp_path, PHOTO, "images/a/1.png", "images/b/2.png"), DISC, "masks/a/1.png", "masks/a/2.png")
    assert found(load_dataset(tmp_path), tmp_path) == ["masks/a/1.png", None]


@pytest.mark.parametrize(
    ("picture", "names"),
    [
        (PHOTO, ["mask/1.png", "no_mask/1.png"]),
        (PHOTO, ["images/1.png", "labels/1.png", "masks/1.png"]),
        (PHOTO, ["a/1.jpg", "a/1.png"]),
        (PHOTO, ["a/bottle.png", "a/bottle_label.png"]),
        (BLACK_AND_WHITE, ["a/1.jpg", "a/1.png"]),
        (BLACK_AND_WHITE, ["dots/1.png", "labels/1.png"]),
        (DISC, ["a/1_mask.png", "b/1_mask.png"]),
    ],
)
def test_names_alone_make_no_mask(tmp_path, picture, names):
    dataset = load_dataset(save(tmp_path, picture, *names))
    assert listed(dataset, tmp_path) == [(name, name.partition("/")[0]) for name in names]
    with pytest.raises(InputError, match="`masks` finds no masks"):
        load_dataset(tmp_path, masks=True)


def test_one_resaved_photo_among_masks_stays_an_image(tmp_path):
    save(tmp_path, PHOTO, *(f"{number}.jpg" for number in range(30)))
    save(save(tmp_path, DISC, *(f"{number}.png" for number in range(30))), PHOTO, "17.png")
    assert [name for name, _ in listed(load_dataset(tmp_path), tmp_path) if name.endswith("png")] == ["17.png"]


@pytest.mark.parametrize("place", ["", "list.csv", "images/a.jpg"])
def test_masks_are_found_for_lists_and_single_images(tmp_path, place):
    save(save(tmp_path, PHOTO, "images/a.jpg"), DISC, "masks/a.png")
    (tmp_path / "list.csv").write_text("id,label\na,x\n")
    dataset = load_dataset(tmp_path / place, masks=True)
    assert (dataset.paths, dataset.masks) == ([str(tmp_path / "images/a.jpg")], [str(tmp_path / "masks/a.png")])


def test_few_files_are_opened_and_none_of_a_clean_folder(tmp_path, monkeypatch):
    opened, load = [], mask_content.load_pixels
    monkeypatch.setattr(mask_content, "load_pixels", lambda path, **how: opened.append(path) or load(path, **how))
    save(tmp_path, PHOTO, *(f"{label}/{number}.png" for label in "ab" for number in range(20)), "a/copy_of_1.jpg")
    assert (len(load_dataset(tmp_path)), opened) == (41, [])
    save(tmp_path, DISC, *(f"{label}/{number}_mask.png" for label in "ab" for number in range(20)))
    assert (len(load_dataset(tmp_path)), len(opened)) == (41, PROBES)


def test_the_published_magnetic_tiles(real_data):
    dataset = load_dataset(real_data / "Magnetic_tile")
    assert (len(dataset), len(set(dataset.labels)), dataset.groups) == (1344, 6, None)
    assert dataset.found_masks == [path.removesuffix("jpg") + "png" for path in dataset.paths]


def test_kolektor_in_mvtec_ads_layout(real_data):
    dataset = load_dataset(real_data / "KolektorSDD_half")
    assert [len(side) for side in dataset.problems["given"]] == [174, 209]
    assert [mask is not None for mask in dataset.found_masks] == [label == "crack" for label in dataset.labels]


@pytest.mark.parametrize(
    ("images", "mask"),
    [
        (["{}/{}/imaging.png"], "{}/{}/segmentation.png"),
        (["{}/{}/flair.png", "{}/{}/t1.png"], "{}/{}/mask.png"),
        (["{}/case_{}_flair.png", "{}/case_{}_t1.png"], "{}/case_{}_seg.png"),
    ],
)
def test_one_mask_serves_the_images_of_its_case(tmp_path, images, mask):
    keys = [(label, number) for label in "ab" for number in (1, 10)]
    paths, masks = ([name.format(*key) for key in keys for name in names] for names in (images, [mask] * len(images)))
    dataset = load_dataset(save(save(tmp_path, PHOTO, *paths), DISC, *masks))
    pairs = zip((path for path, _ in listed(dataset, tmp_path)), found(dataset, tmp_path), strict=True)
    assert dict(pairs) == dict(zip(paths, masks, strict=True))


@pytest.mark.parametrize("picture", [PHOTO, DISC])
def test_a_picture_that_is_only_named_like_a_cases_mask_stays_an_image(tmp_path, picture):
    save(tmp_path, picture, "a/label.png", "a/wood.png", "b/face_mask.png", "b/face_bare.png")
    assert len(load_dataset(tmp_path)) == 4
