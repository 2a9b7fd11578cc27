"""The kernels against their definitions, scikit-image and exact arithmetic."""

import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import reference
from PIL import Image
from skimage.feature import local_binary_pattern

import texframe
from texframe.runtime.kernels import active_build, available_builds
from texframe_builtin.operators.spikes import despiked

CASES = {
    "lbp": reference.lbp,
    "mrlbp": lambda image: reference.lbp(image, 8, (1, 2), "raw"),
    "mdlbp": reference.mdlbp,
    "mdlbp:points=12:radii=2.5,1": lambda image: reference.mdlbp(image, 12, (2.5, 1)),
    "ltp:threshold=0.125sd": lambda image: reference.ltp(image, threshold=reference.crop(image, 2).std() / 8),
    "ltp:points=8:radii=1,2:threshold=0": lambda image: reference.ltp(image, 8, (1, 2), 0),
    "clbp": reference.clbp,
    "clbp:points=10:radii=1.5": lambda image: reference.clbp(image, 10, (1.5,)),
    "mrelbp": reference.mrelbp,
    "mrelbp:points=6:radii=2,12": lambda image: reference.mrelbp(image, 6, (2, 12)),
    "var": reference.var,
}
KERNEL_TESTS = ("operators", "features", "kernels", "counting", "resampling")
DEPTHS = {
    "16-bit": lambda image: image.astype(np.uint16) * 257,
    "12 bits in 16": lambda image: image.astype(np.uint16) * 16,
    "offset": lambda image: image.astype(np.uint16) + 60_000,
    "signed 8-bit": lambda image: (image.astype(int) - 128).astype(np.int8),
    "signed 16-bit": lambda image: image.astype(np.int16) - 100,
    "32-bit with an offset": lambda image: image.astype(np.int32) - 2_000_000_000,
    "64-bit with an offset": lambda image: image.astype(np.int64) + 2**60,
    "float64": lambda image: image / 255,
    "tiny floats": lambda image: image * 1e-30,
    "centred floats": lambda image: (image - 127.0) / 7,
}


def create(spec):
    return texframe.get_registry().create("operator", spec)


def generated(seed=0):
    """Odd sizes: noise, few levels (many ties), black and white (the steepest slopes), a ramp and a flat field."""
    rng = np.random.default_rng(seed)
    ramp = np.add.outer(np.arange(33), 2 * np.arange(29))
    images = [rng.integers(0, 256, (41, 67)), rng.integers(99, 103, (59, 31)), 255 * rng.integers(0, 2, (37, 43))]
    return [image.astype(np.uint8) for image in [*images, ramp, np.full((27, 28), 23)]]


def assert_same_maps(actual, expected):
    assert len(actual) == len(expected)
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("spec", CASES)
def test_codes_and_counts_match_the_reference(spec):
    for image in generated():
        expected = CASES[spec](image)
        assert_same_maps(create(spec).codes(image), expected)
        counts = [np.bincount(codes.ravel(), minlength=n) for codes, n in zip(expected, create(spec).bins, strict=True)]
        np.testing.assert_array_equal(texframe.extract([image], spec, norm="none")[0], np.concatenate(counts))


@pytest.mark.parametrize("mapping", ["raw", "ri", "u2", "riu2"])
@pytest.mark.parametrize(
    ("points", "radius"),
    [(2, 1), (3, 0.5), (4, 1), (8, 1.5), (8, 7), (8, 12), (13, 2.2), (16, 2), (18, 3), (24, 3), (32, 4)],
)
def test_every_mapping_at_any_points_and_radius(points, radius, mapping):
    spec = f"lbp:points={points}:radii={radius}:mapping={mapping}"
    if mapping == "ri" and points > 24:
        with pytest.raises(texframe.InputError, match="too large for memory"):
            create(spec)
    elif mapping == "ri" and points == 24:  # too many patterns to list, so each bin's example is checked instead
        codes, raw = create(spec).codes(generated()[0])[0], reference.lbp(generated()[0], points, [radius], "raw")[0]
        np.testing.assert_array_equal(
            np.vectorize(create(spec).labels.example)(codes), reference.least_rotation(raw, 24)
        )
    else:
        for image in generated(points):
            assert_same_maps(create(spec).codes(image), reference.lbp(image, points, [radius], mapping))


@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize("spec", [*CASES, "lbp:points=16:radii=2,3:mapping=raw"])
def test_depth_and_offset_change_no_code(spec, depth):
    for image in generated(1):
        assert_same_maps(create(spec).codes(DEPTHS[depth](image)), create(spec).codes(image))


@pytest.mark.parametrize("spec", ["lbp:mapping=raw", "mdlbp", "clbp", "mrelbp", "var", "ltp:threshold=0.125sd"])
def test_single_precision_changes_no_code(spec, textures):
    for image in [*generated(2), *textures.images[::8]]:
        assert_same_maps(create(spec).codes((image / 255).astype(np.float32)), create(spec).codes(image))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("radius", range(1, 11))
def test_diagonal_bits_in_exact_integer_arithmetic(radius, dtype):
    """2·(sample − centre) = a + b·√2 in integers, whose sign needs no rounding."""
    image = np.random.default_rng(radius).integers(0, np.iinfo(dtype).max + 1, (400, 400), dtype)
    k = math.isqrt(radius**2 // 2)
    centre = reference.crop(image, radius).astype(np.int64)
    d0, d1, d2, d3 = (reference.crop(image, radius, -k - up, k + right) - centre for up in (0, 1) for right in (0, 1))
    bend = d0 - d1 - d2 + d3
    slope = d1 + d2 - 2 * d0 - 2 * k * bend
    a, b = 2 * d0 + (radius**2 - 2 * k * k) * bend - 2 * k * slope, radius * slope
    expected = a * abs(a) + 2 * b * abs(b) >= 0
    np.testing.assert_array_equal(create(f"lbp:radii={radius}:mapping=raw").codes(image)[0] & 2 > 0, expected)


@pytest.mark.parametrize(("mapping", "method"), [("raw", "default"), ("riu2", "uniform"), ("u2", "nri_uniform")])
@pytest.mark.parametrize(("points", "radius"), [(8, 1), (16, 2), (24, 3)])
@pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern` to floating-point")
def test_agrees_with_scikit_image_away_from_ties(points, radius, mapping, method):
    image = np.random.default_rng(0).random((40, 51)).astype(np.float64) + 1
    theirs = local_binary_pattern(image, points, radius, method)
    spec = f"lbp:points={points}:radii={radius}:mapping={mapping}"
    # scikit-image rounds its sample positions to five decimals.
    assert np.mean(texframe.code_maps(image, spec, border="zero")[0] != theirs) < 0.002


def test_variance_agrees_with_scikit_image():
    image = generated()[0]
    theirs = reference.crop(local_binary_pattern(image, 8, 1, "var"), 1)
    np.testing.assert_allclose(create("var:radii=1").variances(image)[0], theirs, rtol=1e-3)


@pytest.mark.parametrize("offset", [0, 1, 100, 244])
def test_a_tie_between_interpolated_pixels(offset):
    image = np.array([[8, 11, 8], [8, 8, 5], [8, 8, 8]], np.uint8) + offset
    assert create("lbp:mapping=raw").codes(image)[0].tolist() == [[126]]


@pytest.mark.parametrize("level", [np.uint8(2), np.uint16(2), np.int32(-2), np.float32(23 / 255), 23 / 255, 0.0, True])
def test_a_flat_image_is_all_ties(level):
    image = np.full((9, 9), level)
    assert (create("lbp:mapping=raw").codes(image)[0] == 255).all()
    assert not np.any(create("var").variances(image))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_noise_is_a_tie_but_a_real_difference_is_not(dtype):
    noise = np.random.default_rng(0).integers(0, 2, (9, 9)) * np.finfo(dtype).eps
    assert (create("lbp:mapping=raw").codes((0.7 + noise).astype(dtype))[0] == 255).all()
    assert (create("lbp:mapping=raw").codes((0.7 + 200 * noise).astype(dtype))[0] != 255).any()


@pytest.mark.parametrize("points", [4, 8, 12, 16, 24])
def test_turns_and_mirrors_keep_the_histogram(points):
    for image in generated():
        views = [np.rot90(image, turns) for turns in range(4)] + [image[::-1], image[:, ::-1], image.T]
        counts = texframe.extract(views, f"lbp:points={points}:radii=1,2.5,3", norm="none")
        assert (counts == counts[0]).all()


@pytest.mark.parametrize(("points", "code"), [(16, 65535), (32, 4294967295)])
def test_one_dark_pixel_sets_every_bit(points, code):
    image = np.full((5, 5), 9, np.uint8)
    image[2, 2] = 0
    assert create(f"lbp:points={points}:radii=2:mapping=raw").codes(image)[0].tolist() == [[code]]


@pytest.mark.parametrize("spec", ["mdlbp", "clbp", "mrelbp", "var", "ltp:threshold=3"])
def test_memory_layout_changes_nothing(spec):
    image = generated()[0].astype(np.uint16)
    frozen = image.copy()
    frozen.flags.writeable = False
    forms = [
        frozen,
        np.repeat(image, 2, axis=1)[:, ::2],
        np.asfortranarray(image),
        image.astype(">u2"),
        image[::-1].copy()[::-1],
    ]
    for form in forms:
        assert_same_maps(create(spec).codes(form), create(spec).codes(image))
    assert (texframe.extract(forms, spec) == texframe.extract([image], spec)).all()


def test_counts_of_the_first_outex_image(real_data):
    image = real_data / "Outex_TC_00010/images/000000.bmp"
    assert texframe.extract([image], "lbp+lbp:radii=5", norm="none")[0].tolist() == [
        *(591, 1036, 1233, 2588, 3036, 2687, 1626, 978, 743, 1358),
        *(1429, 1557, 603, 347, 368, 442, 622, 1624, 1486, 5446),
    ]


@pytest.mark.parametrize("spec", ["mdlbp", "clbp", "mrelbp"])
def test_real_images_at_other_depths(spec, real_data):
    for path in sorted((real_data / "KTH-TIPS").glob("*/*scale_5_im_1_*")):
        image = np.asarray(Image.open(path))
        forms = [image, image * np.uint16(257), image / 255, (image / 255).astype(np.float32)]
        features = texframe.extract(forms, spec, norm="none")
        assert (features == features[0]).all()


@pytest.mark.parametrize("radius", [1, 3])
def test_the_square_neighbourhood_takes_whole_pixels(radius):
    steps = [(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)]
    for image in [*generated(), generated()[0] / 255]:
        bits = [
            reference.crop(image, radius, y * radius, x * radius) >= reference.crop(image, radius) for y, x in steps
        ]
        spec = f"lbp:neighbourhood=square:mapping=raw:radii={radius}"
        assert_same_maps(create(spec).codes(image), [reference.labels(np.array(bits), "raw")])


@pytest.mark.parametrize("mapping", ["raw", "ri", "u2", "riu2"])
def test_ltp_with_a_threshold_in_grey_levels(mapping):
    for image in generated():
        assert_same_maps(create("ltp").codes(image), reference.ltp(image))
        assert_same_maps(create("ltp:threshold=1285").codes(image * np.uint16(257)), reference.ltp(image))
        split = create(f"ltp:points=8:threshold=2:coding=split:mapping={mapping}")
        assert_same_maps(split.codes(image), reference.ltp(image, 8, threshold=2, mapping=mapping))


def test_ltp_asks_for_a_threshold_at_other_depths():
    with pytest.raises(texframe.InputError, match=r"image 0: .*8-bit images only.*0\.125sd"):
        texframe.extract([generated()[0] / 255], "ltp")


@pytest.mark.parametrize("mapping", ["raw", "ri", "u2", "riu2"])
def test_a_drawn_pattern_has_its_bins_code(mapping):
    operator = create(f"lbp:mapping={mapping}")
    for code, name in enumerate(operator.bin_names(0)):
        shades = operator.pattern(0, code)[0].shades
        if shades is None:
            assert (name, code) == ("r1=mixed", operator.bins[0] - 1)
        else:
            assert reference.labels(np.array(shades, bool)[:, None], mapping) == [code]
            assert name == "r1=" + "".join(map(str, shades[::-1]))


@pytest.mark.parametrize("build", [build for build in available_builds() if build != active_build()])
def test_the_other_build_passes_too(build):
    files = [Path(__file__).with_name(f"test_{name}.py") for name in KERNEL_TESTS]
    command = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", "-k", "not other_build", *files]
    done = subprocess.run(command, env=os.environ | {"TEXFRAME_KERNELS": build}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_chosen_build_is_the_one_loaded():
    from texframe_builtin.operators.compiled import kernel

    assert kernel.__name__.endswith(os.environ.get("TEXFRAME_KERNELS") or available_builds()[-1])


@pytest.mark.parametrize("depth", ["16-bit", "signed 16-bit", "64-bit with an offset", "float64"])
def test_despiking_leaves_ordinary_images_alone(depth, textures):
    images = [DEPTHS[depth](image) for image in [*generated(), *textures.images]]
    np.testing.assert_array_equal(texframe.extract(images, "clbp:despike=true"), texframe.extract(images, "clbp"))


@pytest.mark.parametrize("is_masked", [False, True])
def test_bytes_are_despiked_as_shorts_are(is_masked):
    image = np.random.default_rng(0).integers(100, 106, (90, 200), np.uint8)[:, ::2]
    image[40, 40], image[50, 50], mask = 0, 255, np.tri(90, 100, 20, dtype=bool) if is_masked else None
    narrow, wide = (despiked(texframe.Sample([each], mask)).planes[0] for each in (image, image.astype(np.uint16)))
    assert (narrow[40, 40], narrow[50, 50]) == (100, 105)
    np.testing.assert_array_equal(narrow, wide)


@pytest.mark.parametrize("spike", [0, 65535])
def test_a_spike_changes_only_the_codes_around_it(spike, textures):
    image = textures.images[0] + np.uint16(30_000)
    spiked = image.copy()
    spiked[40, 40] = spike
    clean, plain = texframe.extract([image, spiked], "clbp", norm="l1")
    cleaned = texframe.extract([spiked], "clbp:despike=true", norm="l1")
    assert np.abs(cleaned - clean).sum() < np.abs(plain - clean).sum() / 10
