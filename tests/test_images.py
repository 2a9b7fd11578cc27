"""One picture, saved in many ways, gives one result."""

import struct
import warnings
import zlib
from contextlib import contextmanager
from unittest import TestCase

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from texframe import InputError, extract
from texframe.data.pixels import load_pixels
from texframe.data.reading import read_file
from texframe_builtin.readers import pillow as pillow_readers

GREY = np.random.default_rng(0).integers(0, 256, (33, 46), np.uint8)
DEEP = GREY * np.uint16(257)
LOW_BITS = GREY + np.uint16(1024)  # flat, if cut to 8 bits
RGB = np.dstack([GREY] * 3)
COLOUR = np.dstack([GREY, GREY[::-1], GREY[:, ::-1]])
RIGHT = np.indices(GREY.shape)[1] >= 23
SHUFFLE = np.random.default_rng(1).permutation(256).astype(np.uint8)


@contextmanager
def quietly():
    """Fails if a library logs or warns meanwhile."""
    with warnings.catch_warnings(record=True) as warned, TestCase().assertNoLogs(level="WARNING"):
        warnings.simplefilter("always")
        yield
    assert [str(each.message) for each in warned] == []


def assert_reads(path, pixels, valid=None, tolerance=0):
    """The file gives these pixels wherever they are valid."""
    with quietly():
        decoded = load_pixels(path)
    everywhere = np.ones(pixels.shape[:2], bool)
    valid = everywhere if valid is None else valid
    assert (decoded.pixels.shape, decoded.pixels.dtype) == (pixels.shape, pixels.dtype)
    np.testing.assert_array_equal(everywhere if decoded.valid is None else decoded.valid, valid)
    np.testing.assert_allclose(decoded.pixels[valid].astype(float), pixels[valid], rtol=0, atol=tolerance)


def features(image, **options):
    return extract([image], "mrlbp", norm="none", **options)


def pillow(array, mode=None, **options):
    return lambda path: Image.fromarray(array).convert(mode).save(path, **options)


def tiff(array, **options):
    return lambda path: tifffile.imwrite(path, array, **options)


def content(data):
    return lambda path: path.write_bytes(data)


def shuffled_palette(path):
    image = Image.fromarray(SHUFFLE[GREY])
    image.putpalette(np.repeat(SHUFFLE.argsort(), 3).tolist())
    image.save(path)


def sun_raster(array):
    height, width = array.shape
    return struct.pack(">8I", 0x59A66A95, width, height, 8, array.size, 1, 0, 0) + array.tobytes()


WRITERS = {
    **{f"grey.{suffix}": pillow(GREY) for suffix in ("png", "PNG", "bmp", "Tif", "gif", "pgm")},
    **{f"rgb.{suffix}": pillow(RGB) for suffix in ("png", "bmp", "tiff", "ppm")},
    **{f"rgba.{suffix}": pillow(RGB, "RGBA") for suffix in ("png", "tif")},
    **{f"palette.{suffix}": shuffled_palette for suffix in ("png", "gif", "bmp", "tif")},
    **{f"deep.{suffix}": pillow(DEEP) for suffix in ("png", "tif", "pgm")},
    "lossless.webp": pillow(RGB, lossless=True),
    "grey-alpha.png": pillow(GREY, "LA"),
    "twelve.png": pillow(GREY * np.uint16(16)),
    "cmyk.tif": pillow(RGB, "CMYK"),
    "lzw.tif": pillow(GREY, compression="tiff_lzw"),
    "misnamed.jpg": pillow(GREY, format="PNG"),
    "signed.tif": tiff(GREY.astype(np.int16) - 200),
    "wide.tif": tiff(GREY * np.uint32(16843009)),
    "float.tif": tiff((GREY / 255).astype(np.float32)),
    "double.tif": tiff(GREY / 255),
    "big-endian.tif": tiff(DEEP, byteorder=">"),
    "inverted.tif": tiff(~GREY, photometric="miniswhite"),
    "48-bit.tif": tiff(np.dstack([LOW_BITS] * 3), photometric="rgb"),
    "planar.tif": tiff(np.stack([LOW_BITS] * 3), photometric="rgb", planarconfig="separate"),
    "48-bit.png": content(imagecodecs.png_encode(np.dstack([LOW_BITS] * 3))),
    "64-bit.png": content(imagecodecs.png_encode(np.dstack([LOW_BITS] * 4))),
    "deep-alpha.png": content(imagecodecs.png_encode(np.dstack([LOW_BITS] * 2))),
    "48-bit.ppm": content(b"P6 46 33 65535\n" + np.dstack([LOW_BITS] * 3).astype(">u2").tobytes()),
    "twelve.pgm": content(b"P5 46 33 4095\n" + LOW_BITS.astype(">u2").tobytes()),
    "plain.pgm": content(b"P2\n# made by hand\n46 33 255\n" + " ".join(map(str, GREY.ravel())).encode()),
    "sun.ras": content(sun_raster(GREY)),
    **{f"grey.{kind}": content(imagecodecs.jpeg2k_encode(GREY, level=0, codecformat=kind)) for kind in ("jp2", "j2k")},
    "48-bit.jp2": content(imagecodecs.jpeg2k_encode(np.dstack([LOW_BITS] * 3), level=0)),
    "grey.avif": content(imagecodecs.avif_encode(GREY, level=100)),
    "twelve.avif": content(imagecodecs.avif_encode(np.dstack([LOW_BITS] * 3), level=100, bitspersample=12)),
    "array.npy": lambda path: np.save(path, GREY / 255),
    "colour.npy": lambda path: np.save(path, RGB),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_gives_the_same_features(name, tmp_path, monkeypatch):
    WRITERS[name](tmp_path / name)
    with quietly():
        np.testing.assert_array_equal(features(tmp_path / name), features(GREY))
    np.testing.assert_array_equal(features(tmp_path / name, colour="channels"), np.tile(features(GREY), 3))
    monkeypatch.setattr(pillow_readers, "STRIP_PIXELS", 200)
    np.testing.assert_array_equal(features(tmp_path / name), features(GREY))


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif", "ppm", "jp2"])
@pytest.mark.parametrize("colour", ["grey", "channels"])
def test_colour_files_match_their_arrays(suffix, colour, tmp_path):
    Image.fromarray(COLOUR).save(tmp_path / f"a.{suffix}")
    np.testing.assert_array_equal(features(tmp_path / f"a.{suffix}", colour=colour), features(COLOUR, colour=colour))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "jpg"])
def test_exif_orientation_is_applied_once(suffix, orientation, tmp_path):
    from PIL.ImageOps import exif_transpose

    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(GREY).save(tmp_path / f"a.{suffix}", exif=exif, lossless=True)
    stored = Image.open(tmp_path / "a.jpg") if suffix == "jpg" else Image.fromarray(GREY)
    stored.getexif()[274] = orientation
    np.testing.assert_array_equal(features(tmp_path / f"a.{suffix}"), features(np.asarray(exif_transpose(stored))))


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "pbm"])
def test_one_bit_files(suffix, tmp_path):
    Image.fromarray(GREY > 100).save(tmp_path / f"a.{suffix}")
    np.testing.assert_array_equal(features(tmp_path / f"a.{suffix}"), features(GREY > 100))


@pytest.mark.parametrize("compression", ["group3", "group4", "tiff_ccitt"])
def test_fax_tiff(compression, tmp_path):
    Image.fromarray(GREY > 100).save(tmp_path / "a.tif", compression=compression)
    np.testing.assert_array_equal(read_file(tmp_path / "a.tif").pixels[..., 0], GREY > 100)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [("a.jpg", "CMYK", {}), ("a.jpg", "RGB", {}), ("a.tif", "RGB", {"compression": "jpeg"})],
)
def test_lossy_files_come_close(name, mode, options, tmp_path):
    Image.fromarray(RGB).convert(mode).save(tmp_path / name, quality=100, **options)
    assert np.abs(read_file(tmp_path / name).pixels - RGB.astype(int)).max() <= 3


@pytest.mark.parametrize("name", ["rgba.png", "rgba.tif", "rgba.jp2", "key.png", "key.gif", "deep.png"])
def test_transparent_pixels_are_outside(name, tmp_path):
    mask = np.indices(GREY.shape)[1] < 30
    pixels = np.where(mask, GREY | 1, 0).astype(np.uint8)
    if name.startswith("rgba"):
        Image.fromarray(np.dstack([pixels] * 3 + [mask * np.uint8(255)])).save(tmp_path / name)
    else:
        Image.fromarray(pixels * np.uint16(257) if name == "deep.png" else pixels).save(tmp_path / name, transparency=0)
    np.testing.assert_array_equal(features(tmp_path / name), features(pixels[:, :30]))


@pytest.mark.parametrize("suffix", ["tif", "gif", "png", "webp", "avif"])
def test_several_pages_are_refused(suffix, tmp_path):
    Image.fromarray(RGB).save(tmp_path / f"a.{suffix}", save_all=True, append_images=[Image.fromarray(~RGB)])
    with pytest.raises(InputError, match=rf"a\.{suffix}: holds 2 pages"):
        features(tmp_path / f"a.{suffix}")


def test_a_tiffs_thumbnail_is_no_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(GREY[::4, ::4], subfiletype=1)
        writer.write(GREY)
    np.testing.assert_array_equal(features(tmp_path / "a.tif"), features(GREY))


@pytest.mark.parametrize("name", [*WRITERS, "photo.jpg"])
def test_truncated_files_are_named(name, tmp_path):
    WRITERS.get(name, pillow(GREY))(tmp_path / name)
    data = (tmp_path / name).read_bytes()
    for length in (0, 9, len(data) * 2 // 3):
        (tmp_path / name).write_bytes(data[:length])
        with pytest.raises(InputError, match=name):
            features(tmp_path / name)


def test_a_pickled_array_is_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[{}]]))
    with pytest.raises(InputError, match=r"a\.npy"):
        features(tmp_path / "a.npy")


def huge_png(path):
    pillow(GREY)(path)
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">2I", 60_000, 50_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)


def test_too_many_pixels_are_refused_and_pillows_limit_is_kept(tmp_path):
    huge_png(tmp_path / "a.png")
    limit = Image.MAX_IMAGE_PIXELS
    with pytest.raises(InputError, match="60000×50000 pixels is over the limit"):
        features(tmp_path / "a.png")
    assert limit == Image.MAX_IMAGE_PIXELS


def test_outexs_own_raster_is_its_normalised_copy(real_data):
    raster = read_file(real_data / "Outex_lists/Outex_TC_00010/images/000000.ras", as_grey=True).pixels
    copy = read_file(real_data / "Outex_TC_00010/images/000000.bmp", as_grey=True).pixels
    assert np.abs(raster - np.rint((copy - copy.mean()) / copy.std() * 20 + 128)).max() <= 1
