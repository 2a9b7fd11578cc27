"""What vectors put at risk: lengths that fill no whole vector, extreme slopes, and the weights' promises."""

import math
from fractions import Fraction

import numpy as np
import pytest
import reference
from scipy import ndimage

import texframe
from texframe_builtin.operators import whole_rings
from texframe_builtin.operators.compiled import kernel
from texframe_builtin.operators.medians import medians


def create(spec):
    return texframe.get_registry().create("operator", spec)


def noise(*shape, top=255, dtype=np.uint8):
    return np.random.default_rng(shape).integers(0, top, shape, endpoint=True).astype(dtype)


def is_at_least_zero(whole, roots):
    """whole + roots·√2 ≥ 0, in Python's integers."""
    return whole * abs(whole) + 2 * roots * abs(roots) >= 0


def exact_samples(image, radius, margin):
    """Twice each of the eight samples as whole + roots·√2, in two arrays."""
    image, k, wholes, roots = image.astype(object), math.isqrt(radius**2 // 2), [], []
    for y, x in [(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)]:
        if not (y and x):
            wholes.append(2 * reference.crop(image, margin, y * radius, x * radius))
            roots.append(0 * wholes[-1])
            continue
        near, a, b, far = (reference.crop(image, margin, y * (k + i), x * (k + j)) for i in (0, 1) for j in (0, 1))
        bend = near + far - a - b
        slope = a + b - 2 * near - 2 * k * bend
        wholes.append(2 * near + (radius**2 - 2 * k * k) * bend - 2 * k * slope)
        roots.append(radius * slope)
    return np.array(wholes), np.array(roots)


def steep(dtype, side=60):
    """Nearly black or nearly white at random, for the steepest slopes and many near ties."""
    top = np.iinfo(dtype).max
    return np.where(noise(side, side, top=1), top - noise(1, side, side, top=2)[0].astype(dtype), 0).astype(dtype)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int8, np.int16, np.int32, np.int64, np.float32])
@pytest.mark.parametrize("size", [3, 5, 7, 9, 11, 17])
def test_medians_agree_with_scipy(size, dtype):
    lowest = np.iinfo(dtype).min if dtype in (np.int8, np.int16) else 0
    for shape, top in [((2, 21, 70), 255), ((3, 9, 8), 255), ((1, 40, 129), 1), ((1, 24, 64), 3)]:
        stack = (noise(*shape, top=top, dtype=int) * (257 if np.dtype(dtype).itemsize > 1 else 1) + lowest).astype(
            dtype
        )
        for own, filtered in medians(stack, {3, size}).items():
            assert filtered.dtype == dtype
            np.testing.assert_array_equal(filtered, ndimage.median_filter(stack, (1, own, own), mode="reflect"))


@pytest.mark.parametrize("size", [3, 5, 7, 9])
def test_median_networks_on_zeros_and_ones(size):
    """A network that is right for these is right for any values. Rows differ in density, to tax every merge."""
    rng = np.random.default_rng(size)
    image = (rng.random((2000, 64)) < rng.random((2000, 1))).astype(np.uint8)
    ones = ndimage.correlate(image, np.ones((size, size), np.uint8), mode="reflect")
    np.testing.assert_array_equal(medians(image[None], [size])[size][0], ones > size**2 // 2)


def test_every_slope_at_radius_one():
    """The north-east sample, for every sum of its side pixels and every centre, with the far pixels around a tie."""
    sides, centre, nudge = (each.ravel() for each in np.mgrid[:511, :256, -1:2])
    far = (np.round(centre - (math.sqrt(2) - 1) * (sides - 2 * centre)) + nudge).clip(0, 255).astype(int)
    image = np.zeros((3, len(far), 3), np.uint8)
    image[1, :, 1], image[0, :, 1], image[1, :, 2], image[0, :, 2] = centre, sides // 2, sides - sides // 2, far
    codes = create("lbp:mapping=raw").codes(image.reshape(3, -1))[0][0, ::3]
    np.testing.assert_array_equal(codes & 2 > 0, is_at_least_zero(far + centre - sides, sides - 2 * centre))


@pytest.mark.parametrize("radius", range(1, 25))
def test_signs_of_bytes_in_exact_arithmetic(radius):
    image = np.hstack([steep(np.uint8), noise(60, 60), 100 + noise(60, 60, top=2)])
    wholes, roots = exact_samples(image, radius, radius)
    signs = is_at_least_zero(wholes - 2 * reference.crop(image, radius).astype(object), roots)
    codes = create(f"lbp:radii={radius}:mapping=raw").codes(image)[0]
    np.testing.assert_array_equal(codes, np.packbits(signs.astype(bool), axis=0, bitorder="little")[0])


@pytest.mark.parametrize("radius", range(1, 23))
def test_small_weights_give_the_true_floor_of_every_slope(radius):
    ring = whole_rings.for_signs(radius, 1).weights[0]
    k, q = ring["k"], ring["q"]
    fine = (ring["side"] + ring["far"] + 2 * k * q << 16) + ring["rest"]
    for slope in range(1, 255 * (4 * k + 2) + 1):
        floor = math.isqrt(2 * (radius * slope) ** 2)
        assert (slope * fine // (q << 16), -slope * fine // (q << 16)) == (floor, -floor - 1)
    pairs = (abs(ring["side"]) + abs(ring[name]) for name in ("near", "far"))
    assert 255 * max(ring["scale"], 4 * k + 2, *pairs) < 2**15


@pytest.mark.parametrize("radius", range(1, 33))
@pytest.mark.parametrize(("itemsize", "by_size"), [(1, True), (2, True), (2, False)])
def test_whole_weights_keep_their_promise(radius, itemsize, by_size):
    ring = (whole_rings.for_sizes if by_size else whole_rings.for_signs)(radius, itemsize).weights[0]
    k, q = ring["k"], ring["q"]
    p, steepest = ring["side"] + ring["far"] + 2 * k * q, (256**itemsize - 1) * (4 * k + 2) * (1 + by_size)
    error = Fraction(1, steepest)
    assert ring["near"] + 2 * ring["side"] + ring["far"] == ring["scale"] == 2 * q > 2 * steepest
    assert (p - error) ** 2 < 2 * (radius * q) ** 2 < (p + error) ** 2
    assert (256**itemsize - 1) * ring["scale"] <= 2**53
    assert p * ring["inverse"] % q == 1
    assert q * ring["inverse"] < 2**63


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("radius", [1, 2, 3, 5, 10, 20])
def test_clbp_in_exact_arithmetic(radius, dtype):
    image, operator = steep(dtype), create(f"clbp:radii={radius}")
    wholes, roots = exact_samples(image, radius, radius)
    wholes = wholes - 2 * reference.crop(image, radius).astype(object)
    signs = is_at_least_zero(wholes, roots)
    wholes, roots = np.where(signs, wholes, -wholes), np.where(signs, roots, -roots)
    large = is_at_least_zero(wholes * wholes.size - wholes.sum(), roots * roots.size - roots.sum())
    expected = reference.completed(signs, large, reference.crop(image, radius))
    np.testing.assert_array_equal(operator.codes(image)[0], expected)
    total = (wholes.sum() + math.sqrt(2) * roots.sum()) / 16
    assert operator.sums(image, None)[1] == pytest.approx(total, rel=1e-13)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("radius", [1, 3])
def test_a_threshold_just_beside_a_distance(radius, dtype):
    """Both thresholds round to the same scaled distance, so the slope has to decide."""
    image, operator = noise(12, 12, top=np.iinfo(dtype).max, dtype=dtype), create(f"clbp:radii={radius}")
    differences, centre = reference.differences(image, 8, radius, radius), reference.crop(image, radius)
    for distance in abs(differences[1]).ravel()[:30]:
        for threshold in (distance * (1 - 1e-10), distance * (1 + 1e-10)):
            expected = reference.completed(differences >= 0, abs(differences) >= threshold, centre)
            np.testing.assert_array_equal(operator.codes(image, [centre.mean(), threshold])[0], expected)
    assert not (operator.codes(image, [0, 70_000])[0] // 2 % 10).any()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("radii", [(2, 4, 6, 8), (1, 2, 3), (3, 10)])
def test_mrelbp_in_exact_arithmetic(radii, dtype):
    image, margin = steep(dtype), max(radii)
    operator = create("mrelbp:radii=" + ",".join(map(str, radii)))
    assert whole_rings.against_each_other(radii, image.itemsize)
    centre = reference.crop(ndimage.median_filter(image, 3, mode="reflect"), margin)
    inner = 2 * centre.astype(object), 0
    for radius, size, codes in zip(radii, operator.windows, operator.codes(image), strict=True):
        ring = exact_samples(ndimage.median_filter(image, size, mode="reflect"), radius, margin)
        above_mean = is_at_least_zero(*(8 * part - part.sum(axis=0) for part in ring))
        above_inner, inner = is_at_least_zero(ring[0] - inner[0], ring[1] - inner[1]), ring
        np.testing.assert_array_equal(codes, reference.completed(above_mean, above_inner, centre))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float64])
@pytest.mark.parametrize("spec", ["mdlbp", "clbp", "mrelbp", "var", "ltp:threshold=0.5sd", "lbp:points=18:mapping=ri"])
def test_images_in_a_stack_do_not_run_into_each_other(spec, dtype):
    operator = create(spec)
    side = 2 * operator.margin
    for shape in [(1, 1), (1, 63), (2, 64 - side), (3, 65), (30, 1), (9, 257)]:
        stack = noise(3, shape[0] + side, shape[1] + side, dtype=dtype) // np.array([1, 50, 3], dtype)[:, None, None]
        for together, *alone in zip(operator.stack_codes(stack), *map(operator.codes, stack), strict=True):
            np.testing.assert_array_equal(together, alone)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32, np.float64])
@pytest.mark.parametrize("spec", ["mrlbp", "mdlbp", "mdlbp:radii=1,23", "mdlbp:radii=1,1.5"])
def test_a_list_of_planes_is_coded_as_their_stack_is(spec, dtype):
    operator, stack = create(spec), noise(6, 61, 70, dtype=dtype)
    planes = [np.array(plane, order=order) for plane, order in zip(stack, "CFC" * 2, strict=True)]
    np.testing.assert_array_equal(operator.stack_codes(planes), operator.stack_codes(stack))
    opponent = operator.stack_codes(stack[:3], stack[3:])
    np.testing.assert_array_equal(operator.stack_codes(planes[:3], planes[3:]), opponent)


@pytest.mark.parametrize("points", [5, 6, 9, 11])
def test_ternary_codes_of_every_width(points):
    image = noise(20, 45, top=9)
    codes = create(f"ltp:points={points}:threshold=2").codes(image)
    np.testing.assert_array_equal(codes, reference.ltp(image, points, threshold=2))


def test_a_kernel_refuses_an_array_without_room_for_its_last_vector():
    frame, ring = {"width": 9, "step": 81, "start": 10, "count": 1}, whole_rings.for_sizes(1, 1).weights[0]
    roomy, tight = np.zeros(81 + kernel.SPARE, np.uint8), np.zeros(81, np.uint8)
    kernel.whole_size_codes(frame, ring, roomy, roomy, np.ones(1), roomy, roomy, roomy.copy())
    with pytest.raises(ValueError, match="too short"):
        kernel.whole_size_codes(frame, ring, tight, tight, np.ones(1), roomy, roomy, roomy.copy())


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("spec", ["mdlbp", "clbp", "mrelbp", "var"])
def test_a_stack_under_one_mask_is_coded_as_its_images_are_alone(spec, dtype):
    operator, mask = create(spec), np.add.outer(np.arange(50), np.arange(61)) > 30
    images = noise(3, 50, 61, dtype=dtype) // np.array([1, 50, 3], dtype)[:, None, None]
    stacked = operator.dense_map([texframe.Sample([image], mask) for image in images])
    together = stacked.read(stacked.whole)
    for at, image in enumerate(images):
        alone = operator.dense_map([texframe.Sample([image], mask)])
        for ours, theirs in zip(together.maps, alone.codes(alone.whole, alone.means()), strict=True):
            np.testing.assert_array_equal(ours[at][together.counted], theirs[together.counted])


def test_the_largest_sums_do_not_overflow():
    image = np.full((300, 300), 65535, np.uint16)
    assert create("var:radii=1").sums(image, None) == [298**2 * 65535, 298**2 * 65535**2]
    brightness, distances = create("clbp:radii=1").sums(image, None, centre=image * np.uint16(0))
    assert (brightness, distances) == (0, 298**2 * 65535)
