"""The quick ways to novelty scores, against plain ones."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from texframe.models.example_search import ExampleSearch
from texframe.models.fitting import TrainingRows
from texframe.models.novelty import Novelty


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


def test_known_scores_are_those_of_each_fold_against_a_fit_without_it():
    vectors = np.random.default_rng(0).random((150, 6), np.float32).astype(float)
    rows, expected = TrainingRows(vectors, np.zeros(150, int), np.arange(150) // 3), []
    for fold in range(20):
        is_out = rows.groups % 20 == fold
        expected += Novelty.fit(TrainingRows(*(each[~is_out] for each in rows)), 999).scores(vectors[is_out]).tolist()
    novelty = Novelty.fit(rows, 999)
    np.testing.assert_allclose(novelty.known, sorted(expected))
    assert novelty.units[0] == pytest.approx(np.sort(cdist(vectors[:1], vectors[3:], "sqeuclidean"))[0, :4].mean())
