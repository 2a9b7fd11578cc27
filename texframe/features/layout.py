"""Which operator, channel and bin each position of a feature vector stands for."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from numbers import Integral
from typing import NamedTuple

import numpy as np

from texframe.core.contracts import Descriptor, Operator, PatternOperator, Splitter
from texframe.core.errors import ImageError, InputError, blame, unknown
from texframe.data.pixels import load_pixels
from texframe.data.samples import Form
from texframe.data.sources import Images
from texframe.features.copies import ORIGINAL, Copy
from texframe.limits import MAX_PARTS, check_features, check_table

COLOURS = ("grey", "channels", "opponent")


class Channels(NamedTuple):
    """The band that gives the samples and, under opponent colour, the one that gives the centres."""

    samples: int
    centre: int | None = None


class Block(NamedTuple):
    """What one member of an operator gives for one choice of channels."""

    member: PatternOperator | Descriptor
    position: int  # among the members
    channels: Channels
    start: int
    sizes: tuple[int, ...]

    @property
    def columns(self) -> slice:
        return slice(self.start, self.start + sum(self.sizes))

    def histograms(self) -> Iterator[slice]:
        start = self.start
        for size in self.sizes:
            yield slice(start, start + size)
            start += size


@dataclass(frozen=True, eq=False)
class Layout:
    """One way to describe images. ``copy`` resamples them first."""

    operator: Operator
    splitter: Splitter | None = None
    colour: str = "grey"
    bands: int = 1
    copy: Copy = ORIGINAL

    def __post_init__(self) -> None:
        check_colour(self.colour)
        if not isinstance(self.n_parts, Integral) or not 1 <= self.n_parts <= MAX_PARTS:
            raise InputError(f"{self.splitter} has {self.n_parts!r} parts; there must be 1 to {MAX_PARTS:,}")
        if self.colour == "opponent" and not any(map(_takes_centre, self.operator.members)):
            raise InputError(f"{self.operator} does not support opponent colour; use channels")
        check_features(self.operator, self.n_features)
        check_table(1, self.n_parts, self.n_features)

    @cached_property
    def key(self) -> tuple[object, ...]:
        """Equal for layouts that give the same features."""
        return identity(self.operator), identity(self.splitter), self.colour, self.copy

    @property
    def form(self) -> Form:
        return "grey" if self.colour == "grey" else self.bands

    @cached_property
    def n_parts(self) -> int:
        with blame(self.splitter):
            return 1 if self.splitter is None else self.splitter.n_parts

    @cached_property
    def blocks(self) -> list[Block]:
        blocks, start = [], 0
        for position, member in enumerate(self.operator.members):
            sizes = _sizes(member)
            choices = [Channels(band) for band in range(self.bands)]
            if self.colour == "opponent" and _takes_centre(member):
                choices += [Channels(samples, centre) for centre, samples in combinations(range(self.bands), 2)]
            for channels in choices:
                blocks.append(Block(member, position, channels, start, sizes))
                start += sum(sizes)
        return blocks

    @property
    def n_features(self) -> int:
        return self.blocks[-1].columns.stop

    @cached_property
    def pattern_blocks(self) -> list[Block]:
        return [block for block in self.blocks if isinstance(block.member, PatternOperator)]

    @cached_property
    def descriptor_blocks(self) -> list[Block]:
        return [block for block in self.blocks if isinstance(block.member, Descriptor)]

    def feature_names(self, member_names: Sequence[str], *, by_part: bool = False) -> list[str]:
        """Names such as ``lbp_r1=00000111``, with the channel and, if ``by_part``, the part in front."""
        bands = "RGB" if self.bands == 3 else [f"band{band}" for band in range(self.bands)]
        names: list[str] = []
        for member, position, channels, _, sizes in self.blocks:
            prefix = member_names[position] + (
                f"{position + 1}_" if member_names.count(member_names[position]) > 1 else "_"
            )
            if self.colour != "grey":
                prefix += (
                    "" if channels.centre is None else f"{bands[channels.centre]}>"
                ) + f"{bands[channels.samples]}_"
            for histogram, size in enumerate(sizes):
                own = member.feature_names if isinstance(member, Descriptor) else member.bin_names(histogram)
                if len(own) != size:
                    raise InputError(f"{member} has {len(own)} names for {size} bins")
                names += [prefix + name for name in own]
        return [f"part{part}_{name}" for part in range(self.n_parts) for name in names] if by_part else names


def check_colour(colour: str) -> None:
    if colour not in COLOURS:
        raise unknown("colour", colour, COLOURS)


def identity(component: Operator | Splitter | None) -> tuple[object, ...]:
    members = component.members if isinstance(component, Operator) else [component] if component else []
    return tuple((type(member), repr(member.get_params())) for member in members)


def count_bands(images: Images, colour: str) -> int:
    """The bands that every image must have: those of the first readable one. Grey counts as three equal bands."""
    if colour == "grey":
        return 1
    for image in images:
        with suppress(ImageError):
            bands = np.atleast_3d(load_pixels(image).pixels).shape[2]
            return 3 if bands == 1 else bands
    return 3


def _takes_centre(member: PatternOperator | Descriptor) -> bool:
    return isinstance(member, PatternOperator) and member.takes_centre


def _sizes(member: PatternOperator | Descriptor) -> tuple[int, ...]:
    with blame(member):
        if isinstance(member, Descriptor):
            sizes: tuple[int, ...] = (len(member.feature_names),)
        else:
            sizes = tuple(member.bins)
            if not isinstance(member.margin, Integral) or not 0 <= int(member.margin) <= member.reach:
                raise InputError(f"{member} needs a whole margin from 0 up to its reach, not {member.margin!r}")
    if not sizes or not all(isinstance(size, Integral) and size > 0 for size in sizes):
        raise InputError(f"{member} must have one or more features in each histogram, not {sizes}")
    return tuple(map(int, sizes))
