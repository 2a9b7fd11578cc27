"""The ways in which bit patterns share histogram bins."""

import math
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from texframe import InputError
from texframe_builtin.operators.rings import kernel

MappingName = Literal["raw", "ri", "u2", "riu2"]
MAX_RI_POINTS = 24


class Mapping:
    """One mapping of patterns of ``points`` bits."""

    def __init__(self, name: MappingName, points: int) -> None:
        self.name, self.points = name, points
        self.kind = kernel.Mapping[name.upper()]
        self.bins = {
            "raw": 2**points,
            "ri": sum(2 ** math.gcd(turn, points) for turn in range(points)) // points,  # Burnside's lemma
            "u2": points * (points - 1) + 3,
            "riu2": points + 2,
        }[name]
        if name == "ri" and points > MAX_RI_POINTS:
            raise InputError(f"mapping ri of {points} points has {self.bins:,} bins, too large for memory; use riu2")

    @cached_property
    def tables(self) -> tuple[np.ndarray, np.ndarray] | tuple[None, None]:
        """For ``ri``: the patterns that are their own least rotation, and an index to them by their top 16 bits."""
        if self.name != "ri":
            return None, None
        every = 2**self.points - 1
        # But for all zeros and all ones, a least rotation starts with 0 and ends with 1.
        least = np.arange(1, 2 ** (self.points - 1), 2, dtype=np.uint32)
        for turn in range(1, self.points):
            least = least[least <= (least >> turn | least << (self.points - turn)) & every]
        shift = max(self.points - 16, 0)
        necklaces = np.concatenate([[0], least, [every], [2**32 - 1] * 2**shift]).astype(np.uint32)
        return necklaces, np.searchsorted(necklaces, np.arange(0, every + 1, 2**shift)).astype(np.uint32)

    def example(self, label: int) -> int | None:
        """A pattern in the bin; None for the bin that holds all the non-uniform ones."""
        if self.name == "raw":
            return label
        if self.tables[0] is not None:
            return int(self.tables[0][label])
        if label == self.bins - 1:
            return None
        if self.name == "riu2" or label == 0:
            return 2**label - 1
        length, turn = divmod(label - 1, self.points)
        run = 2 ** (length + 1) - 1
        return (run >> turn | run << (self.points - turn)) & (2**self.points - 1)

    def shades(self, label: int) -> list[float] | None:
        bits = self.example(label)
        return None if bits is None else [bits >> p & 1 for p in range(self.points)]

    def names(self) -> list[str]:
        examples = map(self.example, range(self.bins))
        return ["mixed" if bits is None else f"{bits:0{self.points}b}" for bits in examples]


mapping_of = lru_cache(64)(Mapping)
