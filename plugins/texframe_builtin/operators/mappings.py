"""The ways in which bit patterns share histogram bins."""

import math
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np

from texframe import InputError
from texframe_builtin.operators.compiled import kernel

MappingName = Literal["raw", "ri", "u2", "riu2"]
MAX_RI_POINTS = 24


class Mapping:
    """One mapping of patterns of ``points`` bits."""

    def __init__(self, name: MappingName, points: int) -> None:
        self.name = name
        self.points = points = int(points)  # NumPy's integers would overflow below
        self.kind = kernel.Mapping["SHORT_RI" if name == "ri" and points <= 16 else name.upper()]
        self.bins = {
            "raw": 2**points,
            "ri": sum(2 ** math.gcd(turn, points) for turn in range(points)) // points,  # Burnside's lemma
            "u2": points * (points - 1) + 3,
            "riu2": points + 2,
        }[name]
        if name == "ri" and points > MAX_RI_POINTS:
            raise InputError(f"mapping ri of {points} points has {self.bins:,} bins, too large for memory; use riu2")

    @cached_property
    def necklaces(self) -> np.ndarray:
        """The patterns that are their own least rotation, in order."""
        # But for all zeros and all ones, a least rotation starts with 0 and ends with 1.
        least = np.arange(1, 2 ** (self.points - 1), 2, dtype=np.uint32)
        for turn in range(1, self.points):
            least = least[least <= self._turned(least, turn)]
        return np.concatenate([[0], least, [2**self.points - 1]])

    @cached_property
    def ranks(self) -> np.ndarray | None:
        """For ``ri``, every pattern's bin, or past 16 points the index that ``_mappings.pxi`` describes."""
        if self.name != "ri":
            return None
        if self.kind == kernel.Mapping.SHORT_RI:
            patterns = np.arange(2**self.points, dtype=np.uint32)
            least = np.min([self._turned(patterns, turn) for turn in range(self.points)], axis=0)
            return self.necklaces.searchsorted(least).astype(np.uint32)[:, None]
        starts = np.arange(0, 2**self.points, 32)
        members = np.bincount(self.necklaces // 32, 2.0 ** (self.necklaces % 32))
        return np.column_stack([self.necklaces.searchsorted(starts), members]).astype(np.uint32)

    def example(self, label: int) -> int | None:
        """A pattern in the bin; None for the bin that holds all the non-uniform ones."""
        if self.name == "raw":
            return label
        if self.name == "ri":
            return int(self.necklaces[label])
        if label == self.bins - 1:
            return None
        if self.name == "riu2" or label == 0:
            return 2**label - 1
        length, turn = divmod(label - 1, self.points)
        return self._turned(2 ** (length + 1) - 1, turn)

    def shades(self, label: int) -> list[float] | None:
        bits = self.example(label)
        return None if bits is None else [bits >> p & 1 for p in range(self.points)]

    def names(self) -> list[str]:
        examples = map(self.example, range(self.bins))
        return ["mixed" if bits is None else f"{bits:0{self.points}b}" for bits in examples]

    def _turned(self, bits: Any, turn: int) -> Any:
        return (bits >> turn | bits << (self.points - turn)) & (2**self.points - 1)


mapping_of = lru_cache(64)(Mapping)
