"""What is particular to PNG, BMP, JPEG, JPEG 2000, AVIF, WebP and arrays."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from test_images import COLOUR, GREY, LOW_BITS, RIGHT, assert_reads, features, quietly

from texframe import ImageError, InputError, Volume
from texframe.data.reading import read_file

ALPHA = RIGHT * np.uint8(255)


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(rows, width, height, depth, colour_type, *, before=b"", after=b"", interlaced=False):
    header = chunk(b"IHDR", struct.pack(">2I5B", width, height, depth, colour_type, 0, 0, interlaced))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + before + pixels + after + chunk(b"IEND", b"")


def turning_exif():
    exif = Image.Exif()
    exif[274] = 8
    return exif.tobytes()


@pytest.mark.parametrize("depth", [1, 2, 4])
def test_the_transparent_level_of_a_shallow_png(depth, tmp_path):
    white = 2**depth - 1
    levels = np.where(RIGHT, GREY % white, white).astype(np.uint8)
    rows = np.packbits(np.unpackbits(levels[..., None], axis=2)[..., -depth:].reshape(33, -1), axis=1)
    (tmp_path / "a.png").write_bytes(png(rows, 46, 33, depth, 0, before=chunk(b"tRNS", white.to_bytes(2))))
    assert_reads(tmp_path / "a.png", levels * np.uint8(255 // white), RIGHT)


@pytest.mark.parametrize("shape", [(60, 60), (60, 60, 3), (700, 700, 3)])
@pytest.mark.parametrize("damage", ["zeroed end", "checksum"])
def test_a_damaged_png_is_refused(shape, damage, tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, shape, np.uint8)).save(tmp_path / "a.png")
    data = bytearray((tmp_path / "a.png").read_bytes())
    if damage == "checksum":
        data[-13] ^= 1
    else:
        data[-1000:] = bytes(1000)
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(ImageError, match=r"damaged.*checksum"):
        read_file(tmp_path / "a.png")


@pytest.mark.parametrize("pixels", [GREY, COLOUR])
@pytest.mark.parametrize("change", [lambda data: data[:-12], lambda data: data + b"trailing bytes"])
def test_a_png_with_all_its_pixels_is_read(pixels, change, tmp_path):
    (tmp_path / "a.png").write_bytes(change(imagecodecs.png_encode(pixels)))
    assert_reads(tmp_path / "a.png", pixels)


def test_a_deep_png_with_a_bad_profile_and_late_exif(tmp_path):
    pixels = COLOUR + np.uint16(1024)
    profile, exif = chunk(b"iCCP", b"bad\0\0" + zlib.compress(bytes(200))), chunk(b"eXIf", turning_exif()[6:])
    (tmp_path / "a.png").write_bytes(png(pixels.astype(">u2"), 46, 33, 16, 2, before=profile, after=exif))
    assert_reads(tmp_path / "a.png", np.rot90(pixels))


def test_a_deep_interlaced_png(tmp_path):
    pixels = COLOUR + np.uint16(1024)
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    rows = [row.astype(">u2") for top, left, down, across in passes for row in pixels[top::down, left::across]]
    (tmp_path / "a.png").write_bytes(png(rows, 46, 33, 16, 2, interlaced=True))
    assert_reads(tmp_path / "a.png", pixels)


@pytest.mark.parametrize(
    "metadata",
    [
        chunk(b"tEXt", b"Raw profile type exif\0\nexif\n32\n" + turning_exif().hex().encode() + b"\n"),
        chunk(b"iTXt", b'XML:com.adobe.xmp\0\0\0\0\0<x tiff:Orientation="8"/>'),
    ],
    ids=["ImageMagick", "XMP"],
)
def test_orientation_in_a_pngs_text(metadata, tmp_path):
    (tmp_path / "a.png").write_bytes(png(GREY, 46, 33, 8, 0, after=metadata))
    assert_reads(tmp_path / "a.png", np.rot90(GREY))


def test_a_black_and_white_bitmap_with_a_byte_for_each_pixel(tmp_path):
    image = Image.fromarray((GREY > 100).astype(np.uint8))
    image.putpalette([0, 0, 0, 255, 255, 255])
    image.save(tmp_path / "a.bmp")
    assert_reads(tmp_path / "a.bmp", np.dstack([(GREY > 100) * np.uint8(255)] * 3))


def stored_jpeg(pixels):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "JPEG")
    return np.asarray(Image.open(stream))


def save_with_second_picture(path, kind):
    Image.fromarray(COLOUR).save(path, "MPO", save_all=True, append_images=[Image.fromarray(~COLOUR)])
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(struct.pack("<I", 0x030000), data.index(b"MPF\0") + 50) + 16, kind)
    path.write_bytes(data)


@pytest.mark.parametrize("kind", [0, 0x010001, 0x050000], ids=["undefined", "preview", "gain map"])
def test_a_phones_extras_are_no_pictures(kind, tmp_path):
    save_with_second_picture(tmp_path / "a.jpg", kind)
    assert_reads(tmp_path / "a.jpg", stored_jpeg(COLOUR))


def test_a_stereo_pair_is_refused(tmp_path):
    save_with_second_picture(tmp_path / "a.jpg", 0x020002)
    with pytest.raises(ImageError, match="holds 2 pages or frames"):
        read_file(tmp_path / "a.jpg")


@pytest.mark.parametrize("index", [b"junk", b"II*\0\x08\0\0\0\x03\0"])
def test_a_broken_list_of_pictures_is_ignored(index, tmp_path):
    segment = b"\xff\xe2" + (len(index) + 6).to_bytes(2) + b"MPF\0" + index
    Image.fromarray(GREY).save(tmp_path / "a.jpg", extra=segment)
    assert_reads(tmp_path / "a.jpg", stored_jpeg(GREY))


def test_broken_exif_still_gives_its_orientation(tmp_path):
    exif = bytearray(turning_exif())
    exif[15] = 9  # the count of tags, of which there is one
    Image.fromarray(GREY).save(tmp_path / "a.jpg", exif=bytes(exif))
    assert_reads(tmp_path / "a.jpg", np.rot90(stored_jpeg(GREY)))


def test_twelve_bit_jpeg(tmp_path):
    data, exif = imagecodecs.jpeg8_encode(LOW_BITS, level=100, bitspersample=12), turning_exif()
    (tmp_path / "a.jpg").write_bytes(data[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif + data[2:])
    assert_reads(tmp_path / "a.jpg", np.rot90(LOW_BITS), tolerance=2)
    (tmp_path / "a.jpg").write_bytes(data[:-200])
    with pytest.raises(ImageError, match="truncated"):
        read_file(tmp_path / "a.jpg")


def test_jpeg_2000_keeps_its_depth_and_its_infrared(tmp_path):
    bands = np.dstack([COLOUR, GREY]) + np.uint16(1024)
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(bands, level=0, bitspersample=12))
    assert_reads(tmp_path / "a.jp2", bands)


def test_a_huge_jpeg_2000_is_refused_before_it_is_decoded(tmp_path):
    data = bytearray(imagecodecs.jpeg2k_encode(GREY, codecformat="j2k"))
    struct.pack_into(">2I", data, 8, 60_000, 50_000)
    (tmp_path / "a.j2k").write_bytes(data)
    with pytest.raises(ImageError, match="60000×50000 pixels is over the limit"):
        read_file(tmp_path / "a.j2k")


def test_avif_is_turned_once(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.avif", exif=turning_exif(), quality=100, subsampling="4:0:0")
    assert_reads(tmp_path / "a.avif", np.rot90(GREY), tolerance=1)


@pytest.mark.parametrize("suffix", ["avif", "webp"])
def test_alpha_in_the_webs_formats(suffix, tmp_path):
    encode = {"avif": imagecodecs.avif_encode, "webp": imagecodecs.webp_encode}[suffix]
    (tmp_path / f"a.{suffix}").write_bytes(encode(np.dstack([COLOUR, ALPHA]), level=100))
    assert_reads(tmp_path / f"a.{suffix}", COLOUR, RIGHT)


@pytest.mark.parametrize(("suffix", "module"), [("png", "png"), ("jpg", "jpeg")])
def test_huge_colour_images_go_round_pillow_with_the_same_pixels(suffix, module, tmp_path, monkeypatch):
    Image.fromarray(COLOUR).save(path := tmp_path / f"a.{suffix}")
    expected = read_file(path).pixels
    monkeypatch.setattr(f"texframe_builtin.readers.{module}.HUGE_PIXELS", 100)
    monkeypatch.setattr("texframe_builtin.readers.pillow._array", None)
    np.testing.assert_array_equal(read_file(path).pixels, expected)


@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "gif", "webp", "avif", "jp2", "tif", "ppm"])
def test_pillows_size_limit_does_not_apply(suffix, tmp_path, monkeypatch):
    Image.fromarray(COLOUR).save(tmp_path / f"a.{suffix}")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with quietly():
        assert read_file(tmp_path / f"a.{suffix}").pixels.shape == COLOUR.shape


@pytest.mark.parametrize("colour", ["grey", "channels", "opponent"])
@pytest.mark.parametrize("shape", [(3, 96, 96), (1, 40, 60), (4, 60, 40), (13, 64, 64), (20, 40, 300)])
def test_an_array_with_its_bands_first_is_told_so(shape, colour, tmp_path):
    np.save(tmp_path / "a.npy", np.ones(shape, np.uint8))
    if colour == "grey" and shape[0] > 4:  # too many for colour, so they are slices
        np.testing.assert_array_equal(features(tmp_path / "a.npy"), features(Volume(np.ones(shape, np.uint8))))
        return
    with pytest.raises(InputError, match="the bands must come last"):
        features(tmp_path / "a.npy", colour=colour)


@pytest.mark.parametrize("shape", [(9, 9, 103), (32, 32, 32), (20, 46, 200), (40, 30, 30), (30, 40, 40)])
def test_hyperspectral_arrays_keep_their_bands(shape, tmp_path):
    cube = np.random.default_rng(0).random(shape)
    np.save(tmp_path / "a.npy", cube)
    by_band = features(tmp_path / "a.npy", colour="channels").reshape(shape[2], -1)
    np.testing.assert_array_equal(by_band[-1:], features(cube[..., -1]))
