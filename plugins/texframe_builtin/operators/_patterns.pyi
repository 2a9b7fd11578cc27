from collections.abc import Sequence
from enum import IntEnum

from numpy import ndarray

from texframe_builtin.operators import mappings

Frame = dict[str, int]
WholeRing = dict[str, float]
SPARE: int
CHUNK: int
MAX_WHOLE_RADIUS: int
WIDEST_NETWORK: int

class Mapping(IntEnum):
    RAW = 0
    RI = 1
    SHORT_RI = 2
    U2 = 3
    RIU2 = 4

class Ring:
    def __init__(self, samples: Sequence[Sequence[tuple[int, int, float]]]) -> None: ...

def power_sums(frame: Frame, image: ndarray, counted: ndarray, squares: bool, totals: ndarray) -> None: ...
def nearest_levels(out: ndarray, pixels: ndarray, n: int, scale: float, precision: float) -> bool: ...
def sorted_bytes(pixels: ndarray) -> bytearray: ...
def sign_bits(
    frame: Frame, ring: Ring, image: ndarray, centre: ndarray, precision: float, negative: bool, out: ndarray
) -> None: ...
def threshold_bits(
    frame: Frame,
    ring: Ring,
    image: ndarray,
    centre: ndarray,
    precision: float,
    negative: bool,
    thresholds: ndarray,
    upper: ndarray,
    lower: ndarray,
    signs: ndarray | None,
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
def ring_variance(
    frame: Frame, ring: Ring, image: ndarray, precision: float, negative: bool, edges: ndarray | None, out: ndarray
) -> None: ...
def sign_codes(
    frame: Frame,
    codes: ndarray,
    images: list[ndarray],
    centres: list[ndarray],
    rings: list[tuple[WholeRing, mappings.Mapping]],
) -> None: ...
def whole_size_codes(
    frame: Frame,
    ring: WholeRing,
    image: ndarray,
    centre: ndarray,
    thresholds: ndarray,
    signs: ndarray,
    bright: ndarray,
    out: ndarray,
) -> None: ...
def whole_differences(
    frame: Frame, ring: WholeRing, image: ndarray, centre: ndarray, signs: ndarray, counted: ndarray, totals: ndarray
) -> None: ...
def whole_radial_codes(
    frame: Frame, centre: ndarray, bright: ndarray, rings: list[tuple[WholeRing, ndarray, ndarray, ndarray]]
) -> None: ...
def joint_codes(frame: Frame, codes: ndarray, patterns: Sequence[tuple[ndarray, mappings.Mapping]]) -> None: ...
def ternary_codes(frame: Frame, codes: ndarray, upper: ndarray, lower: ndarray, points: int) -> None: ...
def medians(keys: ndarray, filtered: dict[int, ndarray], n_bits: int) -> None: ...
