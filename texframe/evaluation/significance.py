"""Whether a recipe's distance from the best is more than chance."""

from collections.abc import Sequence

import numpy as np

from texframe.evaluation.result import Result

LEVEL = 0.05


def mark_differences(results: Sequence[Result]) -> None:
    """Set each result's p-value against the best, with Holm's correction for the number of rows."""
    best = max(results, key=lambda result: result.accuracy)
    tested = [(paired_p_value(best, result), result) for result in results if result is not best]
    highest = 0.0
    for rank, (p, result) in enumerate(sorted(tested, key=lambda pair: pair[0])):
        result.p_value = highest = max(highest, min(1.0, p * (len(tested) - rank)))


def paired_p_value(first: Result, second: Result) -> float:
    """Two-sided, for results on the same draws."""
    differences = np.subtract(first.accuracies, second.accuracies)
    if len(differences) > 1 and not first.draws[0].problem:
        # Nadeau and Bengio: draws from one dataset overlap, so more of them cannot shrink the error without limit.
        return _t_test(differences, first.n_test / first.n_train)
    p = _sign_test(first, second)
    repeats = differences.reshape(first.protocol.repeats, -1).mean(axis=1)
    # Repeats on a fixed test set must agree too.
    return p if len(repeats) == 1 else max(p, _t_test(repeats, 0))


def _t_test(differences: np.ndarray, overlap: float) -> float:
    from scipy.special import stdtr

    error = np.sqrt(differences.var(ddof=1) * (1 / len(differences) + overlap))
    if error < 1e-12:
        return float(abs(differences.mean()) < 1e-12)
    return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / error))


def _sign_test(first: Result, second: Result) -> float:
    """McNemar's exact test, over the test images on which the two differ."""
    from scipy.special import bdtr

    lead = np.zeros(len(first.y))
    for draw, ours, theirs in zip(first.draws, first.hits, second.hits, strict=True):
        lead[draw.test] += ours.astype(int) - theirs
    wins, losses = np.count_nonzero(lead > 0), np.count_nonzero(lead < 0)
    return min(1.0, float(2 * bdtr(min(wins, losses), wins + losses, 0.5)))


def verdict(result: Result) -> str:
    return "best" if result.p_value is None else "worse" if result.p_value < LEVEL else "within chance"
