"""Decides whether two images, laid over each other, show the same piece of surface."""

import numpy as np

from texframe.data.duplicates import kernels
from texframe.data.duplicates.signatures import DETAIL_UNIT, SIDE

UNALIGNED = -1.0
REFUSED = 0.0

LEAST_OVERLAP = 0.4
QUARTER_TURNS = 5, 6  # the orientations that mirror one axis and swap the two
MOST_TURNED_SHIFT = 0.515  # half an image, and the fit's error

BLOCK = 8
AGREEING = 0.35  # a block's correlation; about twice the deviation that chance gives
LEAST_AGREEMENT = 0.7  # of the textured area
LEAST_AREA = 0.18  # of the image
SMALL_AREA = 0.08
CLOSE_MATCH = 0.9

PEAK_REACH = 3
LEAST_LEAD = 2.5


def proven_correlations(signatures: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """For each candidate, how its images correlate once aligned: `UNALIGNED`, or `REFUSED` if that proves nothing."""
    outcomes = np.full(len(candidates), UNALIGNED)
    aligned, layers, shares = kernels.alignment.overlay(signatures, candidates)
    outcomes[aligned] = REFUSED
    enough = _overlaps_enough(shares, candidates[aligned, 2])
    for at, pair, share in zip(aligned[enough], layers[enough].astype(np.float32), shares[enough], strict=True):
        own, other = pair
        blocks = _block_sums(np.stack([own * other, own * own, other * other]))
        product, own_power, other_power = blocks.sum(axis=(1, 2))
        norm = np.sqrt(own_power * other_power)
        correlation = product / norm
        # A small object on a plain ground is little evidence, and counts only in a close match of the whole images.
        least_area = SMALL_AREA if min(correlation, share.prod()) >= CLOSE_MATCH else LEAST_AREA
        if _agrees_throughout(blocks, least_area) and _leads(correlation, _runner_up(pair, share) / norm):
            outcomes[at] = correlation
    return outcomes


def _overlaps_enough(shares: np.ndarray, orientations: np.ndarray) -> np.ndarray:
    """A quarter-turned image may be shifted by half its size at most, summed over both axes.

    Tiles cut from a sample photographed at several angles, as in Outex, overlap a little less, and stay apart.
    """
    too_far = np.isin(orientations, QUARTER_TURNS) & ((1 - shares).sum(axis=1) > MOST_TURNED_SHIFT)
    return (shares.prod(axis=1) >= LEAST_OVERLAP) & ~too_far


def _block_sums(planes: np.ndarray) -> np.ndarray:
    return planes.reshape(-1, SIDE // BLOCK, BLOCK, SIDE // BLOCK, BLOCK).sum(axis=2, dtype=float).sum(axis=3)


def _agrees_throughout(blocks: np.ndarray, least_area: float) -> bool:
    """Whether most of the texture agrees, and not only a frame, a logo or a few specks.

    Detail has even contrast, so a block's power measures how much of it is textured.
    """
    product, own_power, other_power = blocks
    textured = np.sqrt(own_power * other_power) / (DETAIL_UNIT * SIDE) ** 2
    agreeing = textured[product > AGREEING * np.sqrt(own_power * other_power)].sum()
    return bool(agreeing >= max(LEAST_AGREEMENT * textured.sum(), least_area))


def _runner_up(pair: np.ndarray, share: np.ndarray) -> float:
    """The largest sum of products at any other shift of up to half an image, scaled up for the area that it loses."""
    size = SIDE * 3 // 2  # so that these shifts do not wrap around
    own, other = np.fft.rfft2(pair, (size, size))
    products = np.fft.irfft2(own * other.conj())
    distance = np.abs(np.fft.fftfreq(size, 1 / size))
    kept = np.outer(*(1 - distance / (SIDE * share[:, None])).clip(0))
    elsewhere = np.maximum.outer(distance, distance)
    return float((products / np.maximum(kept, 0.6))[(elsewhere > PEAK_REACH) & (elsewhere <= SIDE // 2)].max())


def _leads(correlation: float, runner_up: float) -> bool:
    """Whether the images fit far better here than anywhere else, on Fisher's scale, where chance is about normal.

    The runner-up is the best of thousands of wrong shifts, some 3.5 deviations, so a proof needs about 9. This adapts
    to how much independent detail the images have, and refuses a regular pattern, which fits again a period away.
    """
    ours, theirs = np.arctanh(np.clip([correlation, runner_up], 0, 0.9999))
    return bool(ours > LEAST_LEAD * theirs)
