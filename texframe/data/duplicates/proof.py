"""Decides whether two images, laid over each other, show the same piece of surface."""

import numpy as np

from texframe.data.duplicates.signatures import SIDE
from texframe.runtime.kernels import load_kernel

_alignment = load_kernel("texframe.data.duplicates._alignment")

LEAST_OVERLAP = 0.4
LEAST_CORRELATION = 0.5
LEAST_SIGNIFICANCE = 14
MOST_REPEATED = 0.55
LEAST_SPREAD = 0.6
BLOCK = 8


def is_copy(signatures: np.ndarray, candidate: np.ndarray) -> bool:
    """Whether a row of `LandmarkIndex.candidates` holds."""
    layers = np.zeros((2, SIDE, SIDE), np.float32)
    overlap = _alignment.overlay(layers, signatures, candidate)
    if overlap is None:
        return False
    _, _, height, width = overlap
    if height * width < LEAST_OVERLAP or (candidate[2] in (5, 6) and height + width < 1.485):
        return False
    layers *= layers.all(axis=0)
    return _agrees_throughout(layers) and _fits_only_here(layers)


def _agrees_throughout(layers: np.ndarray) -> bool:
    own, other = layers
    blocks = np.stack([own * other, own * own, other * other]).reshape(3, SIDE // BLOCK, BLOCK, SIDE // BLOCK, BLOCK)
    product, own_power, other_power = blocks.sum(axis=2).sum(axis=3)
    power = np.sqrt(own_power * other_power)
    return bool(
        product.sum() >= LEAST_CORRELATION * power.sum()
        and power[product > 0.35 * power].sum() >= LEAST_SPREAD * power.sum()
    )


def _fits_only_here(layers: np.ndarray) -> bool:
    own, other = np.fft.rfft2(layers)
    by_shift = np.roll(np.fft.irfft2(own * other.conj()), (3, 3), (0, 1))
    peak = by_shift[3, 3]
    by_shift[:7, :7] = 0
    return bool(peak > LEAST_SIGNIFICANCE * by_shift.std() and by_shift.max() < MOST_REPEATED * peak)
