"""The size baseline's tree."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from texframe.evaluation.decision_tree import tree_predictions


@pytest.mark.parametrize(("columns", "classes", "leaf"), [(1, 2, 1), (1, 30, 3), (2, 5, 25), (4, 3, 40), (2, 3, 999)])
def test_the_tree_is_that_of_scikit_learn(columns, classes, leaf):
    """With several columns, small leaves would bring ties between them, which scikit-learn settles at random."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=900)
    sizes = rng.integers(20, 90, (900, columns)) + 3 * y[:, None]
    expected = DecisionTreeClassifier(min_samples_leaf=leaf, random_state=0).fit(sizes[:600], y[:600]).predict(sizes)
    np.testing.assert_array_equal(tree_predictions(sizes[:600], y[:600], sizes, leaf), expected)


def test_the_default_recipe_on_mixed_sizes_does_not_import_scikit_learn():
    program = """
import sys, numpy as np, texframe
images = [np.random.default_rng(at).integers(0, 256, (30 + at, 30), np.uint8) for at in range(20)]
result = texframe.evaluate(texframe.Dataset(images, [0] * 10 + [1] * 10))
print(result.baselines["size"] > 0.8, "sklearn" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "True False\n"
