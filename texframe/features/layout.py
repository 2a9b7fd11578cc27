"""Which operator, channel and bin each position of a feature vector stands for."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from numbers import Integral
from typing import NamedTuple

import numpy as np

from texframe.core.contracts import Operator, Splitter
from texframe.core.errors import ImageError, InputError, blame, unknown
from texframe.core.fingerprints import fingerprint
from texframe.data.pixels import load_pixels
from texframe.data.samples import Form, Sample
from texframe.data.sources import Images, Source
from texframe.data.volumes.opening import open_volume
from texframe.data.voxels import IsVolume, Volume
from texframe.features.copies import ORIGINAL, Copy
from texframe.limits import MAX_PARTS, check_features, check_table

COLOURS = ("grey", "channels", "opponent")


class Block(NamedTuple):
    """The columns that one member of an operator fills from one choice of planes."""

    member: Operator
    position: int  # among the members
    identity: object  # equal for members that give the same features
    form: Form
    planes: tuple[int, ...]  # of that form; under opponent colour, the samples' and then the centres'
    columns: slice
    bins: tuple[int, ...]  # of each histogram; empty if the features are not counts

    @property
    def width(self) -> int:
        return self.columns.stop - self.columns.start

    def histograms(self) -> Iterator[slice]:
        start = self.columns.start
        for size in self.bins:
            yield slice(start, start + size)
            start += size

    def inputs(self, samples: Sequence[Sample]) -> Sequence[Sample]:
        """What the member gets of samples in its form."""
        if self.planes == tuple(range(len(samples[0].planes))):
            return samples
        return [Sample([planes[at] for at in self.planes], mask) for planes, mask in samples]


@dataclass(frozen=True, eq=False)
class Layout:
    """One way to describe images, after resampling them as ``copy``. The colour applies to members that take grey."""

    operator: Operator
    splitter: Splitter | None = None
    colour: str = "grey"
    bands: int = 1
    copy: Copy = ORIGINAL

    def __post_init__(self) -> None:
        check_colour(self.colour)
        if not isinstance(self.n_parts, Integral) or not 1 <= self.n_parts <= MAX_PARTS:
            raise InputError(f"{self.splitter} has {self.n_parts!r} parts; there must be 1 to {MAX_PARTS:,}")
        if self.colour == "opponent" and not any(member.takes_centre for member in self.operator.members):
            raise InputError(f"{self.operator} does not support opponent colour; use channels")
        check_features(self.operator, self.n_features)
        check_table(1, self.n_parts, self.n_features)

    @cached_property
    def key(self) -> tuple[object, ...]:
        """Equal for layouts that give the same features."""
        members = tuple(block.identity for block in self.blocks)
        return members, *self.joined_sizes, type(self.splitter), fingerprint(self.splitter), self.colour, self.copy

    @cached_property
    def n_parts(self) -> int:
        with blame(self.splitter):
            return 1 if self.splitter is None else self.splitter.n_parts

    @cached_property
    def least_side(self) -> int:
        with blame(self.operator):
            return max(member.least_side for member in self.operator.members)

    @cached_property
    def blocks(self) -> list[Block]:
        blocks, start = [], 0
        for position, member in enumerate(self.operator.members):
            with blame(member):
                bins, identity = tuple(member.histogram_bins), (type(member), member.fingerprint)
                size = sum(bins) or len(member.feature_names)
            if not size:
                raise InputError(f"{member} must have one or more features")
            for form, planes in self._inputs_of(member):
                blocks.append(Block(member, position, identity, form, planes, slice(start, start + size), bins))
                start += size
        return blocks

    @property
    def n_features(self) -> int:
        return self.blocks[-1].columns.stop

    @cached_property
    def forms(self) -> tuple[Form, ...]:
        return tuple(dict.fromkeys(block.form for block in self.blocks))

    @cached_property
    def count_blocks(self) -> list[Block]:
        """Those of histograms, which are normalised image by image."""
        return [block for block in self.blocks if block.bins]

    @cached_property
    def measure_blocks(self) -> list[Block]:
        """The others, whose units are arbitrary, and which are scaled over the training images."""
        return [block for block in self.blocks if not block.bins]

    @cached_property
    def joined_sizes(self) -> list[int]:
        """For each member, how many members its voter has."""
        return [len(voter.members) for voter in self.operator.voters for _ in voter.members]

    def with_operator(self, operator: Operator) -> "Layout":
        """For some of its members, which may not support opponent colour."""
        return replace(self, operator=operator, colour=supported_colour(self.colour, operator))

    @property
    def value_type(self) -> type:
        return np.float64 if self.measure_blocks else np.uint32

    def block_of(self, feature: int) -> Block:
        return next(block for block in self.blocks if feature < block.columns.stop)

    def feature_names(self, member_names: Sequence[str], *, by_part: bool = False) -> list[str]:
        """Names such as ``lbp_r1=00000111``, with the channel and, if ``by_part``, the part in front."""
        bands = "RGB" if self.bands == 3 else [f"band{band}" for band in range(self.bands)]
        names: list[str] = []
        for block in self.blocks:
            prefix = member_names[block.position]
            prefix += f"{block.position + 1}_" if member_names.count(prefix) > 1 else "_"
            if isinstance(block.form, int):
                prefix += ">".join(bands[plane] for plane in reversed(block.planes)) + "_"
            own, size = block.member.feature_names, block.width
            if len(own) != size:
                raise InputError(f"{block.member} has {len(own)} names for {size} bins")
            names += [prefix + name for name in own]
        return [f"part{part}_{name}" for part in range(self.n_parts) for name in names] if by_part else names

    def _inputs_of(self, member: Operator) -> list[tuple[Form, tuple[int, ...]]]:
        if member.takes not in ("grey", "rgb", "volume"):
            raise InputError(f"{member} must take 'grey', 'rgb' or 'volume', not {member.takes!r}")
        if member.takes == "rgb":
            return [("rgb", (0, 1, 2))]
        if self.colour == "grey":
            return [("grey", (0,))]
        choices: list[tuple[int, ...]] = [(band,) for band in range(self.bands)]
        if self.colour == "opponent" and member.takes_centre:
            choices += [(samples, centre) for centre, samples in combinations(range(self.bands), 2)]
        return [(self.bands, planes) for planes in choices]


def check_colour(colour: str) -> None:
    if colour not in COLOURS:
        raise unknown("colour", colour, COLOURS)


def supported_colour(colour: str, operator: Operator) -> str:
    """Members that do not support opponent colour get the channels."""
    return "channels" if colour == "opponent" and not any(each.takes_centre for each in operator.members) else colour


def count_bands(images: Images, colour: str, operator: Operator) -> int:
    """The bands that every image must have: those of the first readable one. Grey counts as three equal bands."""
    if colour == "grey":
        return 1
    for image in images:
        with suppress(ImageError):
            bands = _bands_of(image, operator)
            return 3 if bands == 1 else bands
    return 3


def _bands_of(image: Source, operator: Operator) -> int:
    try:
        found = open_volume(image) if takes_volumes(operator) else load_pixels(image)
    except IsVolume as error:
        found = error.volume
    return (*found.voxels.shape, 1)[3] if isinstance(found, Volume) else np.atleast_3d(found.pixels).shape[2]


def takes_volumes(operator: Operator) -> bool:
    return any(member.takes == "volume" for member in operator.members)
