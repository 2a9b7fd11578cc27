"""TIFF as maps, microscopes and slide scanners write it."""

import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from PIL import Image
from test_images import COLOUR, GREY, LOW_BITS, RIGHT, assert_reads, quietly

from texframe import ImageError, InputError, extract
from texframe.data.pixels import load_pixels
from texframe.data.reading import read_file
from texframe.data.volumes.opening import open_volume
from texframe_builtin.readers.log import silenced

ALPHA = RIGHT * np.uint8(255)
STACK = np.stack([GREY + np.uint8(plane) for plane in range(5)])
PALETTE = np.random.default_rng(2).integers(0, 256, (3, 256), np.uint16) * 257
FLOAT32_MIN = np.finfo(np.float32).min


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def nodata_tag(text):
    return [(42113, "s", 0, text, True)]


def write_pages(path, *pages):
    with tifffile.TiffWriter(path) as writer:
        for pixels, options in pages:
            writer.write(pixels, metadata=None, **options)


@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("u1", 0, "0"),
        ("u1", 255, "255"),
        ("i1", -128, "-128"),
        ("u2", 65535, "65535"),
        ("i2", -9999, "-9999"),
        ("i2", -9999, "-9999.0"),
        ("i4", -(2**31), "-2147483648"),
        ("u8", 2**64 - 1, "18446744073709551615"),
        ("f4", np.nan, "nan"),
        ("f4", -99.9, "-99,9"),
        ("f4", FLOAT32_MIN, "-3.4028234663852886e+38"),
        ("f4", FLOAT32_MIN, "-3.40282e+38"),
        ("f4", FLOAT32_MIN, "-1.7976931348623157e+308"),
        ("f8", np.finfo(float).min, "-1.7976931348623157e+308"),
    ],
)
@pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["grey", "colour"])
def test_nodata_is_outside(picture, dtype, value, text, path):
    pixels = (picture // 4 + 1).astype(dtype)
    pixels[~RIGHT] = value
    tifffile.imwrite(path, pixels, photometric="rgb" if pixels.ndim == 3 else None, extratags=nodata_tag(text))
    assert_reads(path, pixels, RIGHT)


@pytest.mark.parametrize("text", ["-9999", "nan", "0.5", "none"])
def test_nodata_that_no_pixel_can_have(text, path):
    tifffile.imwrite(path, GREY, extratags=nodata_tag(text))
    assert_reads(path, GREY)


@pytest.mark.parametrize(("dtype", "value", "valid"), [("u1", 255, None), ("u2", 0, None), ("i2", -9999, RIGHT)])
def test_nodata_in_one_band_counts_only_if_it_is_no_ordinary_value(dtype, value, valid, path):
    pixels = (COLOUR // 2 + 1).astype(dtype)
    pixels[~RIGHT, 1] = value
    tifffile.imwrite(path, pixels, photometric="rgb", extratags=nodata_tag(str(value)))
    assert_reads(path, pixels, valid)


def test_the_tiles_that_a_sparse_file_leaves_out_are_nodata(path):
    tile, tags = GREY[:16, :16].astype("f4"), nodata_tag("-3.4028234663852886e+38")
    tifffile.imwrite(path, iter([tile, None]), shape=(16, 32), dtype="f4", tile=(16, 16), extratags=tags)
    assert_reads(path, np.hstack([tile, tile]), np.indices((16, 32))[1] < 16)


def test_an_internal_mask_among_overviews(path):
    write_pages(
        path,
        (COLOUR, {}),
        (RIGHT[::2, ::2], {"subfiletype": 5, "photometric": "mask"}),
        (RIGHT, {"subfiletype": 4, "photometric": "mask"}),
        (COLOUR[::2, ::2], {"subfiletype": 1}),
    )
    assert_reads(path, COLOUR, RIGHT)


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("position", [0, 1, 2])
def test_alpha_at_any_position(position, planar, path):
    bands = np.dstack([COLOUR, GREY, ~GREY])
    stored = np.insert(bands, 3 + position, ALPHA, axis=2)
    extras = ["unassalpha" if at == position else "unspecified" for at in range(3)]
    stored, config = (np.moveaxis(stored, 2, 0), "separate") if planar else (stored, "contig")
    tifffile.imwrite(path, stored, photometric="rgb", planarconfig=config, extrasamples=extras)
    assert_reads(path, bands, RIGHT)


@pytest.mark.parametrize("kind", ["unassalpha", "assocalpha", "unspecified"])
@pytest.mark.parametrize("dark_columns", [10, 35])
def test_infrared_tagged_as_alpha_is_a_band(kind, dark_columns, path):
    bands = np.dstack([COLOUR, GREY])
    bands[:, :dark_columns, 3] = 0
    tifffile.imwrite(path, bands, photometric="rgb", extrasamples=[kind])
    assert_reads(path, bands)


def test_a_small_soft_spot_of_alpha_is_alpha(path):
    alpha = np.clip(400 - 40 * np.hypot(*(np.indices(GREY.shape) - 16)), 0, 255).astype(np.uint8)
    tifffile.imwrite(path, np.dstack([COLOUR, alpha]), photometric="rgb", extrasamples=["unassalpha"])
    assert_reads(path, COLOUR, alpha > 0)


@pytest.mark.parametrize(("dtype", "opaque", "tolerance"), [("u1", 255, 1), ("u2", 65535, 1), ("f4", 1, 1e-6)])
def test_premultiplied_colours_are_restored(dtype, opaque, tolerance, path):
    colours, alpha = (COLOUR / 255 * opaque).astype(dtype), (RIGHT * (0.5 + GREY / 510) * opaque).astype(dtype)
    darkened = colours * (alpha[..., None] / opaque) + (0.5 if opaque > 1 else 0)
    tifffile.imwrite(path, np.dstack([darkened.astype(dtype), alpha]), photometric="rgb", extrasamples=["assocalpha"])
    assert_reads(path, colours, RIGHT, tolerance)


@pytest.mark.parametrize("options", [{"imagej": True}, {"imagej": True, "truncate": True}, {"ome": True}, {}], ids=str)
@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_channels_are_bands(count, options, path):
    tifffile.imwrite(path, STACK[:count], photometric="minisblack", metadata={"axes": "CYX"}, **options)
    assert_reads(path, np.dstack(STACK[:count]))


def test_a_palette_is_applied_unless_it_is_a_microscopes(path):
    tifffile.imwrite(path, GREY, colormap=PALETTE)
    assert_reads(path, (PALETTE >> 8).astype(np.uint8).T[GREY])
    tifffile.imwrite(path, GREY, colormap=PALETTE, imagej=True)
    assert_reads(path, GREY)


@pytest.mark.parametrize("description", ["Aperio Image Library v12\n46x33", None])
def test_a_slide_gives_its_full_resolution(description, path):
    plain, tiled = {"description": description}, {"description": description, "tile": (16, 16)}
    thumbnail = [(COLOUR[::4, ::4], plain)] if description else []
    write_pages(path, (COLOUR, tiled), *thumbnail, (COLOUR[::2, ::2], tiled))
    assert_reads(path, COLOUR)


def test_an_ome_slide_with_its_levels_and_label(path):
    with tifffile.TiffWriter(path, ome=True) as writer:
        writer.write(STACK, subifds=1, tile=(16, 16), metadata={"axes": "CYX"})
        writer.write(STACK[:, ::2, ::2], subfiletype=1, tile=(16, 16))
        writer.write(COLOUR[:10], metadata={"Name": "label image"})
    assert_reads(path, np.dstack(STACK))


@pytest.mark.parametrize("second", [GREY[::2, ::2], GREY[:20], COLOUR], ids=["half", "cropped", "colour"])
def test_a_second_picture_is_no_pyramid(second, path):
    write_pages(path, (GREY, {}), (second, {}))
    with pytest.raises(ImageError, match="holds 2 pages"):
        read_file(path)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"truncate": True},
        {"volumetric": True, "tile": (16, 16)},
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"imagej": True, "metadata": {"axes": "TYX"}, "truncate": True},
        {"ome": True, "metadata": {"axes": "ZYX"}},
    ],
    ids=str,
)
def test_a_stack_is_a_volume(options, path):
    tifffile.imwrite(path, STACK, **options)
    with quietly():
        np.testing.assert_array_equal(voxels_of(path)[..., 0], STACK)
        with pytest.raises(ImageError, match="is a volume of 46×33×5 voxels"):
            load_pixels(path)
    path.write_bytes(path.read_bytes()[: 3 * GREY.size])
    with pytest.raises(ImageError, match="truncated"):
        voxels_of(path)


def voxels_of(path):
    return np.stack(list(open_volume(path).voxels))


@pytest.mark.parametrize(
    ("axes", "options"),
    [("ZCYX", {"imagej": True}), ("ZCYX", {"imagej": True, "truncate": True}), ("CZYX", {"ome": True}), ("ZYXS", {})],
    ids=str,
)
def test_a_stacks_channels_are_bands(axes, options, path):
    voxels = np.stack([STACK, ~STACK, STACK // 2], axis=-1)
    stored = voxels.transpose(["ZYXC".index(axis) for axis in axes.replace("S", "C")])
    tifffile.imwrite(
        path, stored, photometric="rgb" if "S" in axes else "minisblack", metadata={"axes": axes}, **options
    )
    np.testing.assert_array_equal(voxels_of(path), voxels)


@pytest.mark.parametrize("options", [{}, {"metadata": None}], ids=str)
def test_plain_pages_are_a_volume(options, path):
    with tifffile.TiffWriter(path) as writer:
        for plane in STACK:
            writer.write(plane, compression="zlib", **options)
    np.testing.assert_array_equal(voxels_of(path)[..., 0], STACK)


def test_a_stack_has_its_spacing(path):
    imagej = {"axes": "ZYX", "spacing": 6, "unit": "um"}
    tifffile.imwrite(path, STACK, imagej=True, resolution=(0.5, 0.25), metadata=imagej)
    assert open_volume(path).spacing == pytest.approx((0.006, 0.004, 0.002))
    ome = {"axes": "ZYX", "PhysicalSizeZ": 6, "PhysicalSizeY": 4, "PhysicalSizeX": 2}
    tifffile.imwrite(path, STACK, ome=True, metadata=ome)
    assert open_volume(path).spacing == pytest.approx((0.006, 0.004, 0.002))


def test_a_series_of_stacks_is_refused(path):
    tifffile.imwrite(path, np.stack([STACK, STACK]), imagej=True, metadata={"axes": "TZYX"})
    with pytest.raises(ImageError, match="holds 2 volumes of 5 slices"):
        open_volume(path)


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"ome": True}], ids=str)
def test_a_file_that_has_lost_its_later_pages_is_refused(options, path):
    tifffile.imwrite(path, STACK, metadata={"axes": "CYX"}, **options)
    path.write_bytes(path.read_bytes()[: 3 * GREY.size])
    with pytest.raises(ImageError, match="truncated"):
        read_file(path)


def test_plain_pages_cut_after_the_first_are_refused(path):
    write_pages(path, *((plane, {}) for plane in STACK))
    with tifffile.TiffFile(path) as tiff:
        second = tiff.pages[1].offset
    for length in (second + 30, second + 1, second):
        path.write_bytes(path.read_bytes()[:length])
        with pytest.raises(ImageError, match="truncated"):
            read_file(path)


def test_a_plane_that_kept_its_stacks_description_is_read(path):
    Image.fromarray(LOW_BITS).save(path, description='{"shape": [5, 33, 46]}')
    assert_reads(path, LOW_BITS)


@pytest.mark.parametrize("compression", [None, "jpeg"])
def test_planar_ycbcr(compression, path):
    planes = np.moveaxis(np.asarray(Image.fromarray(COLOUR).convert("YCbCr")), 2, 0)
    options = {"compression": "jpeg", "compressionargs": {"level": 100}} if compression else {}
    tifffile.imwrite(path, planes, photometric="ycbcr", planarconfig="separate", subsampling=(1, 1), **options)
    assert_reads(path, COLOUR, tolerance=6)


def test_ycbcr_that_the_jpeg_decoder_converts(path):
    tifffile.imwrite(path, COLOUR, compression="jpeg", compressionargs={"level": 100}, subsampling=(1, 1))
    assert_reads(path, COLOUR, tolerance=6)


def test_ycbcr_with_other_weights_is_refused(path):
    weights = [(529, "2I", 3, (2126, 10000, 7152, 10000, 722, 10000), True)]
    tifffile.imwrite(path, COLOUR, photometric="ycbcr", subsampling=(1, 1), extratags=weights)
    with pytest.raises(ImageError, match="YCBCR is not supported"):
        read_file(path)


def test_a_preview_is_not_taken_for_the_picture_below_it(path):
    write_pages(path, (GREY[::4, ::4], {"subfiletype": 1, "subifds": 1}), (GREY, {}))
    with pytest.raises(ImageError, match="only a preview"):
        read_file(path)


def test_other_users_of_tifffile_keep_their_log(caplog):
    logger = logging.getLogger("tifffile")
    with silenced("tifffile"), ThreadPoolExecutor(1) as pool:
        logger.warning("ours")
        pool.submit(logger.warning, "another thread's").result()
    logger.warning("later")
    assert (caplog.messages, logger.filters) == (["another thread's", "later"], [])


def test_imagej_may_give_depth_a_unit_of_its_own(tmp_path):
    metadata = {"axes": "ZYX", "spacing": 0.5, "unit": "nm", "zunit": "microns"}
    tifffile.imwrite(tmp_path / "a.tif", STACK, imagej=True, resolution=(1 / 200, 1 / 200), metadata=metadata)
    assert open_volume(tmp_path / "a.tif").spacing == pytest.approx((5e-4, 2e-4, 2e-4))


def test_an_ome_stack_may_have_a_thumbnail_but_no_second_series(tmp_path):
    for name in ("thumbnail", "position 2"):
        with tifffile.TiffWriter(tmp_path / f"{name}.ome.tif") as tiff:
            tiff.write(STACK, metadata={"axes": "ZYX"})
            tiff.write(STACK[0, ::4, ::4], metadata={"Name": name})
    np.testing.assert_array_equal(np.squeeze(list(open_volume(tmp_path / "thumbnail.ome.tif").voxels)), STACK)
    with pytest.raises(ImageError, match="holds 2 series"):
        open_volume(tmp_path / "position 2.ome.tif")


def test_a_lossy_stack_is_no_mask(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK, compression="jpeg")
    with pytest.raises(InputError, match=r"mask .*a\.tif: lossy compression"):
        extract([STACK], "lbp-top", masks=[tmp_path / "a.tif"])
