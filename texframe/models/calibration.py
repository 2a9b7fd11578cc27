"""Turns a classifier's scores into probabilities."""

from typing import NamedTuple

import numpy as np

SHARPNESSES = np.geomspace(0.05, 500, 150)  # for scores whose winner leads by 1 on average
TOLERANCES = np.geomspace(0.3, 10, 40)
NEGLIGIBLE = -100  # an exponent that adds nothing to 1; far lower ones underflow, which is slow


class Calibration(NamedTuple):
    """A softmax of the scores, which flattens for an image that is unlike the training images.

    The scores are multiplied by ``sharpness``. For an image whose novelty score is r times ``familiar``, with r over 1,
    they are also divided by 1 + ((r − 1) / tolerance)².
    """

    sharpness: float
    familiar: float | None = None
    tolerance: float = 1

    @classmethod
    def fit(cls, scores: np.ndarray, y: np.ndarray) -> "Calibration":
        """Temperature scaling on held-out scores."""
        lead = np.diff(np.sort(scores, axis=1)[:, -2:]).mean()
        return _best([cls(sharpness) for sharpness in (SHARPNESSES / (lead or 1)).tolist()], scores, y, None)

    def with_fitted_tolerance(self, scores: np.ndarray, y: np.ndarray, novelty_scores: np.ndarray) -> "Calibration":
        """From the scores of images that are unfamiliar, but whose classes are known."""
        return _best([self._replace(tolerance=each) for each in TOLERANCES.tolist()], scores, y, novelty_scores)

    def probabilities(self, scores: np.ndarray, novelty_scores: np.ndarray | None) -> np.ndarray:
        weights = np.exp(self._exponents(scores - scores.max(axis=1, keepdims=True), novelty_scores))
        return weights / weights.sum(axis=1, keepdims=True)

    def top_probabilities(self, gaps: np.ndarray, novelty_scores: np.ndarray | None) -> np.ndarray:
        """The highest of `probabilities`, from each score less its row's highest."""
        exponents = self._exponents(gaps, novelty_scores)
        return 1 / np.exp(np.maximum(exponents, NEGLIGIBLE, out=exponents), out=exponents).sum(axis=1)

    def _exponents(self, gaps: np.ndarray, novelty_scores: np.ndarray | None) -> np.ndarray:
        exponents = self.sharpness * gaps
        if self.familiar is not None and novelty_scores is not None:
            excess = np.clip(novelty_scores / self.familiar - 1, 0, 1e3)  # bounded: classes keep their order
            exponents /= 1 + (excess[:, None] / self.tolerance) ** 2
        return exponents


def _best(
    candidates: list[Calibration], scores: np.ndarray, y: np.ndarray, novelty_scores: np.ndarray | None
) -> Calibration:
    """The one whose top probability best predicts being right.

    Platt's soft targets keep a small or flawless sample from claiming certainty.
    """
    right, gaps = scores.argmax(axis=1) == y, scores - scores.max(axis=1, keepdims=True)
    targets = np.where(right, (right.sum() + 1) / (right.sum() + 2), 1 / ((~right).sum() + 2))

    def loss(calibration: Calibration) -> float:
        top = calibration.top_probabilities(gaps, novelty_scores).clip(1e-12, 1 - 1e-12)
        return -(targets * np.log(top) + (1 - targets) * np.log1p(-top)).sum()

    return min(candidates, key=loss)
