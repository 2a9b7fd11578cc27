"""What operators and splitters must provide. Selectors and classifiers follow scikit-learn's contracts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from texframe.core.errors import unknown
from texframe.core.parameters import check_parameters, parameters_of

if TYPE_CHECKING:
    from numpy import ndarray


class Component:
    """Base of operators and splitters. The constructor's typed arguments are the parameters; it only stores them."""

    def validate(self) -> None:
        """Raise `InputError` for bad parameters. Extend it for rules that annotations cannot state."""
        check_parameters(self)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name, as scikit-learn's ``clone`` needs them."""
        return {name: getattr(self, name) for name in parameters_of(type(self))}  # type: ignore[arg-type]

    def set_params(self, **params: Any) -> Self:
        """Change parameters, as scikit-learn's searches do."""
        for name, value in params.items():
            if name not in self.get_params():
                raise unknown(f"parameter of {type(self).__name__}", name, self.get_params())
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self.get_params().items())})"


class Operator(Component):
    """Base of `PatternOperator`, `Descriptor` and `Joined`."""

    @property
    def members(self) -> Sequence[PatternOperator | Descriptor]:
        """The single operators that make up this one."""
        return [self]  # type: ignore[list-item]


class Circle(NamedTuple):
    """One ring of a pattern, for drawing: a shade from 0 to 1 for each sample, or none for a mix of patterns."""

    radius: float
    shades: Sequence[float] | None


class PatternOperator(Operator):
    """An operator that gives each pixel a code. texframe counts the codes into histograms.

    Define ``margin``, ``bins`` and ``codes``; the rest is optional.

    Attributes
    ----------
    margin : int
        The pixels at each edge that get no code.
    bins : sequence of int
        The length of each histogram.
    tileable : bool
        True promises that a code depends only on pixels within ``reach`` and on ``means``. Large images are then
        coded in tiles, on all cores.
    needs_means : bool
        True asks for a first pass through `sums`. ``codes`` then gets ``means=``: those sums over the whole image,
        divided by the number of counted pixels.
    takes_centre : bool
        True supports opponent colour: ``codes`` and `sums` may get ``centre=``, the channel of the centre pixels.
    takes_stacks : bool
        True lets ``codes`` get several whole images at once, without ``means``, and return maps with the same first
        axis. For a compiled operator, that spreads the cost of each call.
    tile_pixels : int
        The most pixels in a tile or a stack. The default suits working arrays of doubles and a 1 MB cache.
    """

    margin: Any
    bins: Any
    needs_means: Any = False
    tileable = takes_centre = takes_stacks = False
    tile_pixels = 360_000

    @property
    def reach(self) -> int:
        """How far from a pixel its code looks: more than ``margin`` if the operator pads the image to filter it."""
        return self.margin

    def codes(self, image: ndarray) -> Sequence[ndarray]:
        """Code a grey image.

        Parameters
        ----------
        image : ndarray of shape (height, width)
            Any integer or floating-point type. Do not write to it.

        Returns
        -------
        sequence of ndarray
            For each histogram, integers from 0 to its length − 1, of shape (height − 2·margin, width − 2·margin).
        """
        raise NotImplementedError

    def sums(self, image: ndarray, counted: ndarray | None) -> Sequence[Any]:
        """The first pass, for operators with ``needs_means``: totals over the counted pixels.

        ``counted`` is a boolean array of the code maps' shape, or None where every pixel counts.
        """
        raise NotImplementedError

    def bin_names(self, histogram: int) -> Sequence[str]:
        """A name for each bin of one histogram."""
        prefix = f"h{histogram}_" if len(self.bins) > 1 else ""
        return [f"{prefix}code{code}" for code in range(self.bins[histogram])]

    def pattern(self, histogram: int, code: int) -> Sequence[Circle]:
        """How reports draw a bin; empty if they cannot."""
        return []


class Descriptor(Operator):
    """An operator that returns its own vector, such as Gabor energies. Define ``feature_names`` and ``describe``."""

    feature_names: Any

    def describe(self, image: ndarray, mask: ndarray | None) -> ndarray:
        """Describe a grey image, or the box around one of its parts.

        Parameters
        ----------
        image : ndarray of shape (height, width)
            Pixels outside the mask are zero.
        mask : ndarray of bool or None
            The pixels to describe, if not all.

        Returns
        -------
        ndarray
            One finite number for each of ``feature_names``.
        """
        raise NotImplementedError


@dataclass
class Joined(Operator):
    """Several operators side by side: what ``+`` makes in a spec.

    Parameters
    ----------
    operators : sequence of Operator
        Each keeps its own margin.
    """

    operators: Sequence[Operator]

    @property
    def members(self) -> Sequence[PatternOperator | Descriptor]:
        return [member for operator in self.operators for member in operator.members]

    def validate(self) -> None:
        for operator in self.operators:
            operator.validate()

    def codes(self, image: ndarray) -> list[ndarray]:
        """The code maps of every pattern operator among the members."""
        return [codes for each in self.members if isinstance(each, PatternOperator) for codes in each.codes(image)]


class Splitter(Component):
    """Deals the pixels of a code map into parts. Define ``n_parts`` and ``assign``."""

    n_parts: Any

    def assign(self, y: ndarray, x: ndarray, shape: tuple[int, int]) -> ndarray:
        """Say which part each pixel belongs to.

        Parameters
        ----------
        y, x : ndarray of shape (rows, 1) and (1, columns)
            The positions asked about: a large map comes a tile at a time.
        shape : (int, int)
            The height and width of the whole code map.

        Returns
        -------
        ndarray
            Integers from 0 to ``n_parts`` − 1 that broadcast to (rows, columns).
        """
        raise NotImplementedError
