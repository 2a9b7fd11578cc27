"""Rectangles that large maps are worked through, so that memory stays bounded and all cores are used."""

from typing import NamedTuple


class Tile(NamedTuple):
    """A rectangle of a dense map."""

    top: int
    bottom: int
    left: int
    right: int

    @classmethod
    def whole(cls, shape: tuple[int, int]) -> "Tile":
        return cls(0, shape[0], 0, shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def area(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


def cut_into_tiles(shape: tuple[int, int], tallest: int, widest: int) -> list[Tile]:
    return [Tile(*down, *across) for down in spans(shape[0], tallest) for across in spans(shape[1], widest)]


def spans(length: int, longest: int) -> list[tuple[int, int]]:
    """Nearly equal pieces of a range."""
    pieces = -(-length // longest)
    return [(length * piece // pieces, length * (piece + 1) // pieces) for piece in range(pieces)]
