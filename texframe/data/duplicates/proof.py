"""Decides whether two images, laid over each other, show the same piece of surface."""

import numpy as np

from texframe.data.duplicates import kernels
from texframe.data.duplicates.signatures import DETAIL_UNIT, SIDE, detail_of

# Outcomes below any correlation that counts.
UNALIGNED = -1.0
REFUSED = 0.0

LEAST_CORRELATION = 0.6  # two images that share as much detail as they have of their own reach 0.5
CLOSE_MATCH = 0.9

MIRROR_X, MIRROR_Y, SWAP = kernels.voting.ORIENTATION_BITS
LEAST_OVERLAP = 0.4
MOST_TURNED_SHIFT = 0.515  # half an image, and the fit's error
IN_PLACE = 16  # the largest shift that counts as none, in quarters of a thumbnail's pixel

BLOCK = 8
AGREEING = 0.35  # a block's correlation: twice the deviation that chance gives
LEAST_AGREEMENT = 0.9  # of the textured area
LEAST_AREA, SMALL_AREA = 0.18, 0.08  # the share of the image that must agree: usually, and in a close match

PEAK_REACH = 3  # pixels within which a shift is the same match
LEAST_LEAD = 2.5  # over the best wrong shift, as a ratio
LEAST_KEPT = 0.6  # no shift is scaled up for a smaller overlap, which would raise its noise too

COARSE_COSINES = np.cos(np.pi * np.outer(np.arange(2, 18), np.arange(SIDE) + 0.5) / SIDE)  # the detail's lowest 16
LEAST_COARSE_CORRELATION = 0.8
COARSE_AGREEING = 0.5  # a part's correlation
MOST_DISAGREEING = 2  # of 16 parts


def proven_correlations(signatures: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """For each candidate, how its images correlate once aligned: `UNALIGNED`, or `REFUSED` if that proves nothing.

    A copy reaches `LEAST_CORRELATION`. One that only its coarse detail proves gets just that.
    """
    outcomes = np.full(len(candidates), UNALIGNED)
    aligned, layers, shares = kernels.alignment.overlay(signatures, candidates)
    outcomes[aligned] = REFUSED
    enough = _overlaps_enough(shares, candidates[aligned, 2])
    for at, pair, share in zip(aligned[enough], layers[enough].astype(np.float32), shares[enough], strict=True):
        blocks = _block_sums(pair, BLOCK)
        product, own_power, other_power = blocks.sum(axis=(1, 2))
        norm = np.sqrt(own_power * other_power)
        correlation = product / norm
        # A small object on a plain ground is little evidence, and counts only in a close match of the whole images.
        least_area = SMALL_AREA if min(correlation, share.prod()) >= CLOSE_MATCH else LEAST_AREA
        if _agrees_throughout(blocks, least_area) and _leads(correlation, _runner_up(pair, share) / norm):
            outcomes[at] = correlation
    for at in np.flatnonzero(in_place(candidates) & (outcomes < LEAST_CORRELATION)):
        if _coarse_detail_matches(signatures, *candidates[at, :3]):
            outcomes[at] = LEAST_CORRELATION
    return outcomes


def in_place(candidates: np.ndarray) -> np.ndarray:
    """Marks the candidates that need hardly any shift."""
    return np.abs(candidates[..., 3:5] - candidates[..., 5:7]).max(axis=-1) <= IN_PLACE


def _coarse_detail_matches(signatures: np.ndarray, image: int, other: int, orientation: int) -> bool:
    """A second chance for smooth, faint or small images, in which compression replaces the fine detail.

    Coarse detail is less evidence, so it must match more closely, in place, and nearly throughout.
    """
    mirrored = detail_of(signatures[other])[
        :: -1 if orientation & MIRROR_Y else 1, :: -1 if orientation & MIRROR_X else 1
    ]
    details = np.stack([detail_of(signatures[image]), mirrored.T if orientation & SWAP else mirrored])
    own, theirs = spectra = COARSE_COSINES @ details @ COARSE_COSINES.T
    if (own * theirs).sum() <= LEAST_COARSE_CORRELATION * np.sqrt((own * own).sum() * (theirs * theirs).sum()):
        return False
    pair = (COARSE_COSINES.T @ spectra @ COARSE_COSINES) * (details != 0)
    product, own_power, other_power = _block_sums(pair, SIDE // 4)
    norm = np.sqrt(own_power.sum() * other_power.sum())
    disagreeing = np.count_nonzero(product <= COARSE_AGREEING * np.sqrt(own_power * other_power))
    correlation = min(product.sum() / norm, CLOSE_MATCH)  # near 1, Fisher's scale would beat any runner-up
    return bool(disagreeing <= MOST_DISAGREEING) and _leads(correlation, _runner_up(pair, np.ones(2)) / norm)


def _overlaps_enough(shares: np.ndarray, orientations: np.ndarray) -> np.ndarray:
    """Marks the pairs that overlap by `LEAST_OVERLAP` or, if one is turned a quarter, by a little over half.

    Tiles cut from a sample photographed at 0° and at 90°, as in Outex, share up to 55% of their surface. Such a
    dataset is made to test rotation, so they are kept apart: the shifts along both axes may add up to half an image.
    """
    too_far = np.isin(orientations, [SWAP | MIRROR_X, SWAP | MIRROR_Y]) & ((1 - shares).sum(axis=1) > MOST_TURNED_SHIFT)
    return (shares.prod(axis=1) >= LEAST_OVERLAP) & ~too_far


def _block_sums(pair: np.ndarray, block: int) -> np.ndarray:
    """For each square block: the sum of the two images' products, and the sum of each one's squares."""
    terms = pair[[0, 0, 1]] * pair[[1, 0, 1]]
    return terms.reshape(3, SIDE // block, block, SIDE // block, block).sum(axis=2, dtype=float).sum(axis=3)


def _agrees_throughout(blocks: np.ndarray, least_area: float) -> bool:
    """Whether most of the texture agrees, and not only a frame, a logo or a few specks.

    Detail has even contrast, so a block's power measures how much of it is textured.
    """
    product, own_power, other_power = blocks
    power, whole_image = np.sqrt(own_power * other_power), (DETAIL_UNIT * SIDE) ** 2
    agreeing = power[product > AGREEING * power].sum()
    return bool(agreeing >= max(LEAST_AGREEMENT * power.sum(), least_area * whole_image))


def _runner_up(pair: np.ndarray, share: np.ndarray) -> float:
    """The largest sum of products at any other shift of up to half an image, scaled up for the area that it loses."""
    size = SIDE * 3 // 2  # so that these shifts do not wrap around
    own, other = np.fft.rfft2(pair, (size, size))
    products = np.fft.irfft2(own * other.conj())
    distance = np.abs(np.fft.fftfreq(size, 1 / size))
    kept = np.outer(*(1 - distance / (SIDE * share[:, None])).clip(0))
    elsewhere = np.maximum.outer(distance, distance)
    return float((products / np.maximum(kept, LEAST_KEPT))[(elsewhere > PEAK_REACH) & (elsewhere <= SIDE // 2)].max())


def _leads(correlation: float, runner_up: float) -> bool:
    """Whether the images fit far better here than anywhere else, on Fisher's scale, where chance is about normal.

    The runner-up is the best of thousands of wrong shifts, some 3.5 deviations, so a proof needs about 9. This adapts
    to how much independent detail the images have, and refuses a regular pattern, which fits again a period away.
    """
    ours, theirs = np.arctanh(np.clip([correlation, runner_up], 0, 0.9999))
    return bool(ours > LEAST_LEAD * theirs)
