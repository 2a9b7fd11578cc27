"""A decision tree for the size baseline. Importing scikit-learn's would take longer than a short run."""

import numpy as np


def tree_predictions(train: np.ndarray, y: np.ndarray, test: np.ndarray, least_leaf: int) -> np.ndarray:
    """The test rows' classes by a CART tree with Gini's criterion, on columns of whole numbers.

    It grows a level at a time. Each row holds the number of its node, and leaves once that is not split.
    """
    n_classes, waiting = y.max() + 1, np.arange(len(test))
    nodes, test_nodes, predicted = np.zeros(len(y), int), np.zeros(len(test), int), np.empty(len(test), int)
    while len(waiting):
        counts = np.bincount(nodes * n_classes + y, minlength=(nodes.max() + 1) * n_classes).reshape(-1, n_classes)
        predicted[waiting] = counts.argmax(axis=1)[test_nodes]
        purities, cuts = np.stack([_best_cuts(column, y, nodes, counts, least_leaf) for column in train.T], axis=1)
        columns = purities.argmax(axis=0)
        cuts = cuts[columns, np.arange(len(counts))]
        is_split = (purities.max(axis=0) > 0) & (np.count_nonzero(counts, axis=1) > 1)
        first_child, stays, test_stays = 2 * is_split.cumsum() - 2, is_split[nodes], is_split[test_nodes]
        train, y, nodes = train[stays], y[stays], nodes[stays]
        waiting, test_nodes = waiting[test_stays], test_nodes[test_stays]
        nodes = first_child[nodes] + (train[np.arange(len(y)), columns[nodes]] > cuts[nodes])
        test_nodes = first_child[test_nodes] + (test[waiting, columns[test_nodes]] > cuts[test_nodes])
    return predicted


def _best_cuts(values: np.ndarray, y: np.ndarray, nodes: np.ndarray, counts: np.ndarray, least_leaf: int) -> np.ndarray:
    """For each node, the purity of its best cut, or 0 if it has none; and the value at which that cut lies.

    The purity is Σ count² / size over the classes of both sides, which is highest where Gini's impurity is lowest.
    A row that moves to the left side, where its class has c rows, raises that side's Σ count² by 2c + 1.
    """
    order = np.argsort(nodes * (np.ptp(values) + 1) + values)
    values, nodes, y, sizes = values[order], nodes[order], y[order], counts.sum(axis=1)
    starts, cells = sizes.cumsum() - sizes, nodes * counts.shape[1] + y
    on_left = np.empty(len(y), int)
    by_cell = np.argsort(cells * len(y) + np.arange(len(y)))
    on_left[by_cell] = np.arange(len(y)) - (counts.cumsum() - counts.ravel())[cells[by_cell]]

    def summed_in_node(steps: np.ndarray) -> np.ndarray:
        sums = steps.cumsum()
        return sums - (sums - steps)[starts][nodes]

    left_squares = summed_in_node(2 * on_left + 1)
    right_squares = (counts**2).sum(axis=1)[nodes] - summed_in_node(2 * (counts.ravel()[cells] - on_left) - 1)
    left = np.arange(1, len(y) + 1) - starts[nodes]
    right, following = sizes[nodes] - left, np.roll(values, -1)
    is_allowed = (following > values) & (np.minimum(left, right) >= least_leaf)
    purities = is_allowed * (left_squares / left + right_squares / np.maximum(right, 1))
    highest = np.maximum.reduceat(purities, starts)
    best = np.minimum.reduceat(np.where(purities == highest[nodes], np.arange(len(y)), len(y)), starts)
    return np.stack([highest, (values[best] + following[best]) / 2])
