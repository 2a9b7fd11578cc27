"""The counting kernel against NumPy, on maps that end within a vector or a block."""

import numpy as np
import pytest

from texframe.features.counting import count_codes

SHAPES = [(1, 1), (7, 3), (5, 64), (31, 128), (67, 131), (2, 9000), (253, 301), (500, 601)]


@pytest.mark.parametrize(
    ("bins", "dtype"),
    [
        (1, "u1"),
        (3, "u1"),
        (9, "u1"),
        (34, "u1"),
        (51, "u1"),
        (200, "u1"),
        (255, "u1"),
        (256, "u1"),
        (9, "u2"),
        (70_000, "u4"),
    ],
)
@pytest.mark.parametrize("n_parts", [None, 5])
@pytest.mark.parametrize("is_masked", [False, True])
def test_counts_agree_with_bincount(bins, dtype, n_parts, is_masked):
    rng = np.random.default_rng(0)
    for shape, count_type in zip(SHAPES, ["u4", "f8"] * 4, strict=True):
        padded = np.full((2, shape[0], shape[1] + 5), np.iinfo(dtype).max, dtype)
        codes = padded[:, :, 2:-3]
        codes[0], codes[1] = rng.integers(bins, size=shape), bins - 1
        parts = rng.integers(n_parts or 1, size=shape, dtype=np.uint16)
        counted = rng.random(shape) < (0.7 if is_masked else 1)
        counts = np.ones((2, n_parts or 1, bins), count_type)
        assert count_codes(counts, codes, parts if n_parts else None, counted if is_masked else None)
        for own, each in zip(counts, codes, strict=True):
            expected = np.bincount((parts.astype(int) * bins + each)[counted], minlength=own.size)
            np.testing.assert_array_equal(own.ravel(), expected + 1)


@pytest.mark.parametrize(("bins", "n_parts"), [(2, 30), (10, 9), (16, 100)])
@pytest.mark.parametrize("count_type", ["u4", "f8"])
def test_an_odd_stack_of_few_bins_in_many_parts(bins, n_parts, count_type):
    rng = np.random.default_rng(0)
    codes, parts = (
        rng.integers(bins, size=(5, 450, 501), dtype="u1"),
        rng.integers(n_parts, size=(450, 501), dtype="u2"),
    )
    counts = np.zeros((5, n_parts, bins), count_type)
    assert count_codes(counts, codes, parts, None)
    for own, each in zip(counts, codes, strict=True):
        np.testing.assert_array_equal(own.ravel(), np.bincount((parts * bins + each).ravel()))
    codes[3, -1, -1] = bins
    assert not count_codes(counts, codes, parts, None)


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4"])
@pytest.mark.parametrize("shape", SHAPES)
def test_one_code_out_of_range_is_found(shape, dtype):
    for place in (0, -1):
        codes = np.zeros(shape, dtype)
        codes[place, place] = 10
        assert not count_codes(np.zeros((1, 1, 10), np.uint32), codes, None, None)
