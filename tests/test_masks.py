"""Masks, as people save them."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image
from test_images import GREY, RIGHT, content, pillow, quietly, tiff

from texframe import ImageError
from texframe.data.samples import load_sample

ONES, WHITE = RIGHT.astype(np.uint8), RIGHT * np.uint8(255)
BLACK, OPAQUE = np.zeros_like(GREY), np.full_like(GREY, 255)
PALETTES = {
    "white-red": [255, 255, 255, 200, 0, 0],
    "white-black": [255, 255, 255, 0, 0, 0],
    "black-white": [0, 0, 0, 255, 255, 255],
    "all-black": [0, 0, 0, 0, 0, 0, 9, 9, 9],
}


def indexed(palette):
    image = Image.fromarray(ONES)
    image.putpalette(palette)
    return image


MASKS = {
    **{
        f"{name}.{suffix}": indexed(palette).save
        for name, palette in PALETTES.items()
        for suffix in ("png", "gif", "tif", "bmp")
    },
    **{f"ones.{suffix}": pillow(ONES) for suffix in ("png", "gif", "tif", "bmp", "pgm", "jp2")},
    **{f"white.{suffix}": pillow(WHITE) for suffix in ("png", "gif", "bmp", "jpg", "jfif", "webp", "avif")},
    **{f"one-bit.{suffix}": pillow(RIGHT) for suffix in ("png", "tif", "bmp")},
    **{f"black-paint.{suffix}": pillow(np.dstack([BLACK] * 3 + [WHITE])) for suffix in ("png", "tif", "webp")},
    "white-paint.png": pillow(np.dstack([OPAQUE] * 3 + [WHITE])),
    "translucent-paint.tif": pillow(np.dstack([OPAQUE] * 3 + [ONES * (GREY | 1)])),
    "grey-alpha.png": pillow(np.dstack([BLACK, WHITE])),
    "clear-background.png": lambda path: indexed(PALETTES["white-black"]).save(path, transparency=0),
    "opaque.png": pillow(np.dstack([WHITE] * 3 + [OPAQUE])),
    "faint-blue.png": pillow(np.dstack([BLACK, BLACK, ONES])),
    "classes.png": pillow(ONES * (1 + GREY % 3)),
    "classes.webp": pillow(ONES * (1 + GREY % 3), lossless=True),
    "deep.png": pillow(RIGHT * np.uint16(256)),
    "red.jpg": pillow(np.dstack([WHITE, BLACK, BLACK]), subsampling=0),
    "jpeg-misnamed.png": pillow(WHITE, format="JPEG"),
    "png-misnamed.jpg": pillow(ONES * (1 + GREY % 3), format="PNG"),
    "jpeg.tif": pillow(WHITE, compression="jpeg"),
    "lossy.jp2": content(imagecodecs.jpeg2k_encode(WHITE, level=35, reversible=False)),
    "bool.tif": tiff(RIGHT),
    "inverting-lut.tif": tiff(WHITE, photometric="miniswhite"),
    "float.tif": tiff(np.where(RIGHT, 1, np.nan)),
    "rgba.npy": lambda path: np.save(path, np.dstack([WHITE] * 3 + [OPAQUE])),
}


@pytest.mark.parametrize("name", MASKS)
def test_every_form_gives_the_same_mask(name, tmp_path):
    MASKS[name](tmp_path / name)
    with quietly():
        np.testing.assert_array_equal(load_sample(GREY, tmp_path / name).mask, RIGHT)


def test_a_pillow_image_counts_by_its_indices():
    np.testing.assert_array_equal(load_sample(GREY, indexed(PALETTES["white-red"])).mask, RIGHT)


@pytest.mark.parametrize("mask", [ONES + 1, np.dstack([OPAQUE, WHITE, WHITE])], ids=["1 and 2", "white and red"])
def test_several_values_and_no_zero(mask, tmp_path):
    Image.fromarray(mask).save(tmp_path / "m.png")
    with pytest.raises(ImageError, match=r"m\.png: has several values.* no pixel is zero"):
        load_sample(GREY, tmp_path / "m.png")


@pytest.mark.parametrize("mask", [OPAQUE, np.dstack([OPAQUE, BLACK, BLACK])], ids=["white", "red"])
def test_one_value_keeps_everything(mask):
    assert load_sample(GREY, mask).mask is None


def test_zeros_beside_nodata_or_under_opaque_alpha_are_an_empty_mask(tmp_path):
    tifffile.imwrite(tmp_path / "m.tif", WHITE, extratags=[(42113, "s", 0, "255", True)])
    for mask in (tmp_path / "m.tif", np.dstack([BLACK] * 3 + [OPAQUE])):
        with pytest.raises(ImageError, match="mask is empty"):
            load_sample(GREY, mask)


def test_zeros_and_ones_do_not_survive_jpeg(tmp_path):
    Image.fromarray(ONES).save(tmp_path / "m.jpg")
    with pytest.raises(ImageError, match="too faint to survive lossy compression"):
        load_sample(GREY, tmp_path / "m.jpg")


def test_a_mask_of_the_size_before_exif_turned_the_image(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(GREY).save(tmp_path / "a.jpg", exif=exif)
    with pytest.raises(ImageError, match="46×33 pixels, but the image is 33×46 once its EXIF orientation has turned"):
        load_sample(tmp_path / "a.jpg", RIGHT)
    with pytest.raises(ImageError, match=r"but the image is 33×46$"):
        load_sample(GREY.T, RIGHT)
