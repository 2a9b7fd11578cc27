from collections.abc import Sequence
from enum import IntEnum

from numpy import ndarray

Frame = dict[str, int]
Diagonal = dict[str, float]
CHUNK: int

class Mapping(IntEnum):
    RAW = 0
    RI = 1
    SHORT_RI = 2
    U2 = 3
    RIU2 = 4

class Ring:
    def __init__(self, samples: Sequence[Sequence[tuple[int, int, float]]]) -> None: ...

def widen(out: ndarray, stack: ndarray) -> None: ...
def byte_sums(frame: Frame, pixels: ndarray, counted: ndarray, totals: ndarray) -> None: ...
def nearest_levels(out: ndarray, pixels: ndarray, scale: float, precision: float) -> bool: ...
def levels_above(frame: Frame, values: ndarray, edges: ndarray, out: ndarray) -> None: ...
def centre_bits(
    frame: Frame,
    ring: Ring,
    image: ndarray,
    centre: ndarray,
    precision: float,
    negative: bool,
    signs: ndarray | None,
    upper: ndarray | None,
    lower: ndarray | None,
    thresholds: ndarray | None,
    ties_are_neither: bool,
) -> None: ...
def total_distances(
    frame: Frame, ring: Ring, image: ndarray, centre: ndarray, counted: ndarray, totals: ndarray
) -> None: ...
def radial_bits(
    frame: Frame,
    ring: Ring,
    image: ndarray,
    inner_ring: Ring,
    inner_image: ndarray,
    precision: float,
    negative: bool,
    above_mean: ndarray,
    above_inner: ndarray,
) -> None: ...
def ring_variance(frame: Frame, ring: Ring, image: ndarray, precision: float, negative: bool, out: ndarray) -> None: ...
def eight_bit_signs(frame: Frame, d: Diagonal, image: ndarray, centre: ndarray, out: ndarray) -> None: ...
def eight_bit_sizes(
    frame: Frame,
    d: Diagonal,
    image: ndarray,
    centre: ndarray,
    counted: ndarray,
    signs: ndarray,
    sizes: ndarray,
    totals: ndarray,
) -> None: ...
def eight_bit_large(
    frame: Frame, d: Diagonal, image: ndarray, centre: ndarray, sizes: ndarray, thresholds: ndarray, out: ndarray
) -> None: ...
def append_labels(
    codes: ndarray, first: bool, bins: int, bits: ndarray, points: int, mapping: Mapping, ranks: ndarray | None
) -> None: ...
def ternary_codes(codes: ndarray, upper: ndarray, lower: ndarray, points: int) -> None: ...
def median(out: ndarray, padded: ndarray, width: int, size: int, lowest: int, n_bits: int) -> None: ...
