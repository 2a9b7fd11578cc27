"""Copies of one piece of surface are joined, and different pieces stay apart however alike they are."""

import hashlib
import io
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import texframe
from texframe.data.duplicates import SIGNATURE_BYTES, find_copies, search, signature, signatures
from texframe.runtime.kernels import active_build, available_builds
from texframe.runtime.threads import using_threads

Y, X = np.mgrid[:128, :128]
RADIUS = np.hypot(X - 63.5, Y - 63.5)


def field(rng, grain=1.5, shape=(128, 128)):
    smooth = gaussian_filter(rng.standard_normal(shape), grain, mode="wrap")
    return smooth / smooth.std()


def grey(values):
    return np.clip(values, 0, 255).round().astype(np.uint8)


def surface(rng, shape=(128, 128)):
    return grey(128 + 35 * field(rng, shape=shape))


def weave(rng):
    waves = np.sin(0.4 * Y + rng.uniform(0, 7)) * np.sin(0.33 * X + rng.uniform(0, 7))
    return grey(128 + 50 * waves + 10 * field(rng))


def jpeg(image, quality):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file))


def resized(image, factor):
    return np.array(Image.fromarray(image).resize([round(factor * side) for side in image.shape[::-1]]))


def noisy(image, rng, deviation=5):
    return grey(image + rng.normal(0, deviation, image.shape))


def turned(image, orientation):
    return np.rot90(image[::-1] if orientation & 4 else image, orientation)


def halves(image):
    """Two crops that share half of their area."""
    third = image.shape[1] // 3
    return image[:, : 2 * third], image[:, third : 3 * third]


def with_hot_pixel(image, rng):
    deep = image.astype(np.uint16)
    deep.flat[rng.integers(deep.size)] = 65535
    return deep


def combined(image, rng):
    left, right = halves(image)
    return left, jpeg(grey(255 * (resized(turned(right, rng.integers(8)), 0.8) / 255) ** 0.7), 75)


# Each makes two copies of an image. The benchmark plants them in real data too.
COPIES = {
    "JPEG at 85, resized": lambda image, rng: (image, jpeg(resized(image, 0.875), 85)),
    "JPEG at 50": lambda image, rng: (image, jpeg(image, 50)),
    "half the size": lambda image, rng: (image, resized(image, 0.5)),
    "another gamma and depth": lambda image, rng: (image, (image / 255) ** 2.2),
    "a tenth clipped": lambda image, rng: (image, np.minimum(image, np.quantile(image, 0.9))),
    "noise of 5 levels": lambda image, rng: (image, noisy(image, rng)),
    "a hot pixel": lambda image, rng: (image, with_hot_pixel(image, rng)),
    "flipped or turned": lambda image, rng: (image, turned(image, rng.integers(1, 8))),
    "overlapping by half": lambda image, rng: halves(image),
    "cropped by a tenth": lambda image, rng: (image, image[image.shape[0] // 10 :, image.shape[1] // 10 :]),
    "overlapping, turned, resized, gamma and JPEG": combined,
}

FIXED = field(np.random.default_rng(1))
PRINT = np.tile(field(np.random.default_rng(2), shape=(40, 40)), (5, 5))
# Each makes one more image that has much in common with the others, but shows another piece.
LOOKALIKES = {
    "weave": weave,
    "weave in phase": lambda rng: noisy(128 + 50 * np.sin(0.6 * X) * np.sin(0.7 * Y), rng, 3),
    "checkerboard": lambda rng: noisy(60 + 120 * (((X + rng.integers(20)) // 10 + Y // 10) % 2), rng),
    "repeated print": lambda rng: noisy(128 + 40 * np.roll(PRINT, rng.integers(40, size=2), (0, 1))[:128, :128], rng),
    "fixed camera": lambda rng: grey(128 + 20 * (1.3 * FIXED + field(rng))),
    "turned part": lambda rng: noisy(128 + 60 * np.sin(RADIUS / 2), rng),
    "shared border": lambda rng: grey(
        128 + 30 * np.where(np.maximum(abs(X - 64), abs(Y - 64)) > 48, FIXED, field(rng))
    ),
    "logo": lambda rng: noisy(128 + 50 * FIXED * (np.maximum(X, Y) < 60), rng, 2),
    "vignette": lambda rng: noisy(220 - RADIUS**2 / 60, rng, 0.6),
    "round field of view": lambda rng: (RADIUS < 55) * grey(128 + 5 * field(rng)),
    "flat": lambda rng: np.full((100, 75), rng.uniform(0, 255)),
    "flat but for specks": lambda rng: rng.random((128, 128)) < 3e-4,
    "smooth": lambda rng: 35 * field(rng, 12),
    "tiny": lambda rng: rng.integers(0, 256, (5, 5)),
    "small": lambda rng: surface(rng, (20, 20)),
}


def signatures_of(images):
    return np.array([signature(image) for image in images])


def groups_of(pairs, count):
    return connected_components(coo_array((np.ones(len(pairs)), pairs.T), (count, count)), directed=False)[1]


def grouped(images):
    return groups_of(find_copies(signatures_of(images)), len(images))


def read_grey(paths):
    return [np.array(Image.open(path).convert("L")) for path in paths]


def neighbours(count):
    return [[at, at + 1] for at in range(0, 2 * count, 2)]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(128, 128), (150, 333)], ids=str)
@pytest.mark.parametrize("kind", COPIES)
def test_copies_are_joined(kind, shape, rng):
    images = [image for _ in range(12) for image in COPIES[kind](surface(rng, shape), rng)]
    assert find_copies(signatures_of(images)).tolist() == neighbours(12)


@pytest.mark.parametrize("kind", COPIES)
def test_copies_of_photographs_are_joined(kind, real_data, rng):
    images = read_grey(sorted((real_data / "UCMerced_20").rglob("*.jpg"))[::10])
    groups = texframe.duplicate_groups([copy for image in images for copy in COPIES[kind](image, rng)])
    assert (groups[::2] == groups[1::2]).mean() >= 0.9
    assert len(set(groups[::2])) == len(images)


@pytest.mark.parametrize("orientation", range(8))
def test_a_shifted_copy_is_found_in_every_orientation(orientation, rng):
    wide = surface(rng, (110, 190))
    assert len(find_copies(signatures_of([wide[:90, :150], turned(wide[20:, 40:], orientation)]))) == 1


@pytest.mark.parametrize(
    ("down", "across", "orientation", "joined"),
    [(37, 37, 0, True), (0, 64, 1, True), (16, 54, 0, True), (16, 54, 1, False), (0, 90, 0, False), (64, 64, 0, False)],
)
def test_how_far_a_copy_may_be_shifted(down, across, orientation, joined, rng):
    wide = surface(rng, (256, 256))
    other = turned(wide[down : down + 128, across : across + 128], orientation)
    assert len(find_copies(signatures_of([wide[:128, :128], other]))) == joined


@pytest.mark.parametrize("kind", LOOKALIKES)
def test_different_pieces_stay_apart(kind, rng):
    assert find_copies(signatures_of(LOOKALIKES[kind](rng) for _ in range(60))).tolist() == []


@pytest.mark.parametrize("kind", ["weave", "weave in phase", "fixed camera", "shared border", "round field of view"])
def test_copies_are_found_among_lookalikes(kind, rng):
    images = [LOOKALIKES[kind](rng) for _ in range(40)]
    images += [jpeg(turned(image, at), 90) for at, image in enumerate(images[:8])]
    assert find_copies(signatures_of(images)).tolist() == [[at, 40 + at] for at in range(8)]


@pytest.mark.parametrize("kind", ["shared border", "logo", "repeated print", "flat but for specks"])
def test_a_few_lookalikes_stay_apart_without_a_crowd(kind, rng):
    assert find_copies(signatures_of(LOOKALIKES[kind](rng) for _ in range(10))).tolist() == []


@pytest.mark.parametrize(("side", "grain"), [(128, 6), (64, 3), (32, 1.5)])
def test_smooth_and_small_copies_survive_compression(side, grain, rng):
    images = [grey(128 + 35 * field(rng, grain, (side, side))) for _ in range(8)]
    pairs = [(image, jpeg(turned(image, at), 80)) for at, image in enumerate(images)]
    assert find_copies(signatures_of(image for pair in pairs for image in pair)).tolist() == neighbours(8)


def test_noisy_tiles_that_overlap_form_one_group_for_each_sheet(rng):
    sheets = [surface(rng, (240, 240)) for _ in range(3)]
    corners = [(y, x) for y in range(0, 161, 40) for x in range(0, 161, 40)]
    tiles = [noisy(sheet[y : y + 80, x : x + 80], rng, 12) for sheet in sheets for y, x in corners]
    assert grouped(tiles).tolist() == np.repeat(range(3), len(corners)).tolist()


def test_parts_with_one_print_at_any_place_stay_apart(rng):
    sheet = field(rng, shape=(168, 168))
    prints = [sheet[y : y + 128, x : x + 128] for y, x in rng.integers(40, size=(40, 2))]
    assert find_copies(signatures_of(1.5 * printed + field(rng) for printed in prints)).tolist() == []


def gear(rng, teeth, jitter):
    """A part whose outline is far stronger than its own surface."""
    y, x = np.mgrid[:200, :200] / 200 - 0.5 + rng.uniform(-jitter, jitter, (2, 1, 1))
    radius, rim = np.hypot(x, y), 0.33 + 0.05 * np.sign(np.sin(teeth * np.arctan2(y, x)))
    return noisy(30 + ((radius > 0.1) & (radius < rim)) * (130 + 10 * field(rng, shape=x.shape)), rng, 2)


@pytest.mark.parametrize(("jitter", "largest"), [(0, 1), (0.1, 5)])
def test_parts_of_several_shapes_do_not_chain_by_their_outlines(jitter, largest, rng):
    groups = grouped([gear(rng, teeth, jitter) for teeth in range(9, 21, 2) for _ in range(30)])
    assert np.bincount(groups).max() <= largest


def test_many_augmentations_of_each_image_form_one_group(rng):
    images = [surface(rng) for _ in range(6)]
    copies = [jpeg(noisy(turned(image, at % 8), rng), 60 + at) for image in images for at in range(30)]
    assert grouped(copies).tolist() == np.repeat(range(6), 30).tolist()


def test_the_synthetic_textures_stay_apart():
    assert find_copies(signatures_of(texframe.load_dataset().images)).tolist() == []


def test_invalid_pixels_play_no_part(rng):
    valid = (RADIUS < 55) & (rng.random(RADIUS.shape) > 0.02)
    images = [surface(rng) for _ in range(10)]
    rows = [signature(np.where(valid, image, 1000 * FIXED), valid) for image in images]
    assert np.array_equal(rows[0], signature(np.where(valid, images[0], np.nan), valid))
    assert find_copies(np.array([*rows, signature(images[3])])).tolist() == [[3, 10]]


def test_blank_and_tiny_images_join_only_their_identical_twins(rng):
    blank = [np.full((50, 50), level) for level in (0.0, 0.0, 1.0, np.nan)]
    tiny = [rng.random(shape) for shape in ((1, 1), (3, 3), (1, 90), (13, 13))]
    half_missing = [np.where(X < 60, gap, field(rng)) for gap in (np.nan, np.nan, np.inf, np.inf)]
    assert texframe.duplicate_groups(blank + tiny + half_missing).tolist() == [0, *range(11)]


def test_flat_images_under_one_mask_have_nothing_to_match():
    for valid in RADIUS < 50, RADIUS < 0:
        assert not signature(np.full(valid.shape, 0.1), valid).any()


@pytest.mark.parametrize("extreme", [np.nan, np.inf, -1e25])
def test_one_extreme_pixel_spoils_only_its_surroundings(extreme, rng):
    image = surface(rng)
    assert len(find_copies(signatures_of([image, np.where((X == 40) & (Y == 70), extreme, image)]))) == 1


def test_type_unit_and_memory_layout_do_not_matter(rng):
    image = surface(rng, (90, 140))
    forms = [image.astype(dtype) for dtype in ("u2", ">u2", "i8", "f2", "f4")]
    forms += [np.asfortranarray(image), np.repeat(image, 2, axis=1)[:, ::2]]
    assert (signatures_of(forms) == signature(image)).all()
    assert not grouped([image, image * 1e-200, image * 1e200, image + 1e9, image - 300.0]).any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 1), (4, 9000), (13, 14), (63, 65)], ids=str)
def test_any_size_has_a_signature(shape, rng):
    row = signature(rng.random(shape))
    assert (row.dtype, row.shape) == (np.uint8, (SIGNATURE_BYTES,))


@pytest.mark.parametrize("shape", [(20, 31), (64, 64), (97, 300), (700, 45)], ids=str)
def test_the_thumbnail_is_a_bilinear_resize_in_any_blocks(shape, rng, monkeypatch):
    image = rng.random(shape, np.float32)
    expected = np.array(Image.fromarray(image).resize((signatures.SIDE,) * 2, Image.Resampling.BILINEAR)).T
    np.testing.assert_allclose(signatures.thumbnail(image), expected, atol=1e-6)
    monkeypatch.setattr(signatures, "BLOCK_WIDTH", 17)
    monkeypatch.setattr(signatures, "BLOCK_PIXELS", 17 * 3)
    np.testing.assert_allclose(signatures.thumbnail(image), expected, atol=1e-6)


def test_a_large_image_takes_little_memory():
    image, valid = np.broadcast_to(np.float32(1), (4000, 9000)), np.broadcast_to(True, (4000, 9000))
    tracemalloc.start()
    signature(image, valid)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30e6


def test_among_leaves_out_pairs_of_other_images(rng):
    a, b, c = (surface(rng) for _ in range(3))
    rows = signatures_of([a, a.T, b, b.T, c, c.T])
    assert find_copies(rows, np.array([0, 1, 0, 0, 1, 1], bool)).tolist() == [[0, 1], [4, 5]]
    assert find_copies(rows, np.zeros(6, bool)).shape == (0, 2)


def test_few_signatures_and_wrong_ones(rng, tmp_path):
    rows = signatures_of([surface(rng)] * 2)
    assert find_copies(rows[:0]).shape == find_copies(rows[:1]).shape == (0, 2)
    np.save(tmp_path / "rows.npy", rows)
    assert find_copies(np.load(tmp_path / "rows.npy", mmap_mode="r")).tolist() == [[0, 1]]
    with pytest.raises(ValueError, match="signatures of"):
        find_copies(rows[:, :-1])


def test_a_large_group_costs_about_one_proof_a_member(rng, monkeypatch):
    """The two halves must be joined too, although each image has many closer copies in its own."""
    images = [noisy(half, rng, 3) for half in halves(surface(rng, (96, 144))) for _ in range(150)]
    tried, prove = [], search.proven_correlations
    monkeypatch.setattr(search, "proven_correlations", lambda rows, some: tried.append(len(some)) or prove(rows, some))
    assert not grouped(images).any()
    assert sum(tried) < 2 * len(images)


def digest_of_a_search():
    rng = np.random.default_rng(0)
    rows = signatures_of(image for _ in range(150) for image in combined(weave(rng), rng))
    return hashlib.sha256(rows.tobytes() + find_copies(rows).tobytes()).hexdigest()


def test_threads_and_builds_agree():
    with using_threads(1):
        expected = digest_of_a_search()
    with using_threads(3):
        assert digest_of_a_search() == expected
    command = [sys.executable, "-c", "import test_duplicates; print(test_duplicates.digest_of_a_search())"]
    for build in set(available_builds()) - {active_build()}:
        options = {"env": os.environ | {"TEXFRAME_KERNELS": build}, "cwd": Path(__file__).parent, "text": True}
        assert subprocess.check_output(command, **options).strip() == expected
