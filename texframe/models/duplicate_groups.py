"""Which images are copies of each other, for a dataset that is being described or for scikit-learn's splitters."""

import numpy as np

from texframe.data.groups import linked_groups, near_pairs, pairs_with_equal_keys
from texframe.data.sources import Images, as_sources
from texframe.features.stream import describe_all
from texframe.features.tables import FeatureTables
from texframe.runtime.progress import stage
from texframe.runtime.threads import using_threads


def duplicate_groups(images: Images, *, n_jobs: int | None = None) -> np.ndarray:
    """Number the images so that those that show the same piece of surface share a number.

    texframe's own evaluation does this by itself. Give the numbers as ``groups`` to scikit-learn's splitters.

    Parameters
    ----------
    images : list of arrays or paths, or a stack
    n_jobs : int, optional
        Threads; all cores by default.

    Returns
    -------
    ndarray of int
    """
    sources = as_sources(images)
    with using_threads(n_jobs):
        tables = describe_all(sources, None, [], (), "near")
        tables.raise_errors()
        pairs = copy_pairs(tables, np.arange(len(sources)))
    return np.unique(linked_groups([None] * len(sources), pairs=pairs.tolist()), return_inverse=True)[1]


def copy_pairs(tables: FeatureTables, trainable: np.ndarray) -> np.ndarray:
    """Identical images and, if the tables hold signatures, near-duplicates. The signatures are then dropped."""
    pairs = [pair for key in ("digest", "whole_digest") for pair in pairs_with_equal_keys(tables.facts[key].tolist())]
    if tables.signatures is not None:
        with stage("Finding copies", 1):
            pairs += near_pairs(tables.signatures, trainable).tolist()
        tables.signatures = None
    return np.unique(np.array(pairs, int).reshape(-1, 2), axis=0)
