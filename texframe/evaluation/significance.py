"""Whether a recipe's distance from the best is more than chance."""

from collections.abc import Sequence

import numpy as np

from texframe.evaluation.result import Result

LEVEL = 0.05
SIZES = 32  # the groups' differences are rounded to so many sizes


def mark_differences(results: Sequence[Result]) -> None:
    """Set each result's p-value against the best, with Holm's correction.

    The best was picked after the fact, so the correction is for every pair of rows, and not only for those tested.
    """
    best = max(results, key=lambda result: result.score)
    tested = [(paired_p_value(best, result), result) for result in results if result is not best]
    highest, pairs = 0.0, len(results) * len(tested) // 2
    for rank, (p, result) in enumerate(sorted(tested, key=lambda pair: pair[0])):
        result.p_value = highest = max(highest, min(1.0, p * (pairs - rank)))


def paired_p_value(first: Result, second: Result) -> float:
    """Two-sided, for results on the same draws. The difference must hold over the images, and over the draws."""
    groups, by_draw = first.described.features.groups, []
    by_group = np.zeros(groups.max() + 1)
    for ours, theirs in zip(first.credits(first.metric), second.credits(first.metric), strict=True):
        gains = (ours.earned - theirs.earned) * ours.weights
        np.add.at(by_group, groups[ours.images], gains)
        by_draw.append(gains.sum() / ours.weights.sum())
    # An AUC credits each pair to both its images, so its error is twice what independent images would give.
    caution = 2.0 if first.metric == "auc" else 1.0
    if first.draws[0].problem:
        p, repeats = _sign_flip_test(by_group, caution), first.protocol.repeats
        by_repeat = np.array([np.mean(part) for part in np.array_split(by_draw, min(repeats, len(by_draw)))])
        return p if len(by_repeat) == 1 else max(p, _t_test(by_repeat, 0))
    ratio = first.n_test / first.n_train
    if len(by_draw) == 1:  # the training images are a sample too, and one draw cannot show how much they matter
        return _sign_flip_test(by_group, caution * np.sqrt(1 + ratio))
    # An image sways the result both as it is tested and as it is trained on, which up to doubles the variance.
    # Draws overlap, so more of them cannot shrink the error without limit (Nadeau and Bengio).
    return max(_sign_flip_test(by_group, caution * np.sqrt(2)), _t_test(np.array(by_draw), min(ratio, 1 / ratio)))


def _t_test(differences: np.ndarray, overlap: float) -> float:
    from scipy.special import stdtr

    error = np.sqrt(differences.var(ddof=1) * (1 / len(differences) + overlap))
    if error < 1e-12:
        return float(abs(differences.mean()) < 1e-12)
    return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / error))


def _sign_flip_test(differences: np.ndarray, caution: float) -> float:
    """The chance of so large a sum, over ``caution``, if each difference were as likely to have the other sign.

    For differences of one size this is McNemar's exact test.
    """
    if (largest := np.abs(differences).max()) < 1e-12:
        return 1.0
    units = np.rint(differences / largest * SIZES).astype(int)
    units //= np.gcd.reduce(units)
    total = np.abs(units).sum()
    # The sum of terms that are each +u or −u has the Fourier transform Π cos(u·ω).
    angles = np.pi * np.fft.rfftfreq(total + 1)
    spectrum = np.exp(-1j * total * angles)
    for size, count in zip(*np.unique(np.abs(units), return_counts=True), strict=True):
        spectrum *= np.cos(size * angles) ** count
    chances, sums = np.fft.irfft(spectrum, total + 1), np.arange(-total, total + 1, 2)
    return float(np.clip(chances[np.abs(sums) >= abs(units.sum()) / caution].sum(), 1e-15, 1))


def verdict(result: Result) -> str:
    return "best" if result.p_value is None else "worse" if result.p_value < LEVEL else "within chance"
