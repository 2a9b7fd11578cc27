"""The quick ways to novelty scores, against plain ones."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from texframe.models.example_search import ExampleSearch


@pytest.mark.parametrize(("count", "features"), [(300, 200), (300, 5), (3, 200), (1, 1)])
def test_the_search_finds_the_nearest_example(count, features):
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(8, features))
    examples, vectors = (
        (rng.normal(size=(rows, 8)) @ mixing + rng.normal(3, 1, (rows, features))).astype(np.float32).astype(float)
        for rows in (count, 130)
    )
    vectors[0], vectors[1], units = examples[0], 0, rng.uniform(0.5, 2, count)
    expected = (cdist(vectors, examples, "sqeuclidean") / units).min(axis=1)
    np.testing.assert_allclose(ExampleSearch(examples, units).scores(vectors), expected, atol=1e-9)
