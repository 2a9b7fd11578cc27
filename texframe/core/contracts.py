"""What operators and splitters must provide. Selectors and classifiers follow scikit-learn's contracts."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from texframe.core.errors import InputError, unknown
from texframe.core.fingerprints import fingerprint
from texframe.core.memo import Memo
from texframe.core.parameters import check_parameters, parameters_of

if TYPE_CHECKING:
    from numpy import ndarray

    from texframe.data.samples import Sample
    from texframe.data.volumes.slabs import Slab, Spacing
    from texframe.features.dense_maps import DenseMap

_loaded = Memo(8)  # bounded, since a search over parameters may load many networks


class Component:
    """A base whose parameters are the typed arguments that its constructor stores, as operators' and splitters' are."""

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
    """Turns samples into a dense map, which texframe pools into vectors for images, parts, masks and windows.

    `PatternOperator` and `Descriptor` are the two easy ways to write one. For a vector in each cell of a grid, as a
    network or a filter bank gives, define ``feature_names`` and a `dense_map` that returns a `VectorMap`.

    Attributes
    ----------
    feature_names : sequence of str
        They depend on the parameters alone, not on what is loaded or learned.
    takes : {"grey", "rgb", "volume"}
        The planes of its samples: one, which under a colour option is each band in turn; or red, green and blue,
        whatever that option says. Of a volume it gets each slice, unless it takes "volume", as a `VolumeOperator` does.
    takes_centre : bool
        True supports opponent colour: a grey sample may have a second plane, which holds the centre pixels.
    batch_pixels : int
        The most pixels to give it at once. At 0, it gets one sample at a time.
    batch_samples : int
        The most samples to give it at once, however small they are.
    takes_shared_mask : bool
        True lets it get several samples at once under one mask, as turned copies are.
    histogram_bins : sequence of int
        If its features are counts, the length of each histogram. Counts are normalised, and other features scaled.
    is_slow : bool
        It takes far longer to describe an image than to decode it, so its features are kept on disk.
    least_side : int
        The side of the smallest image that it can describe.
    weights_hash : str
        Identifies what `load` reads. A saved model refuses to run with another.
    """

    feature_names: Any
    takes: Literal["grey", "rgb", "volume"] = "grey"
    takes_centre = takes_shared_mask = False
    batch_pixels: Any = 0
    batch_samples: Any = sys.maxsize
    histogram_bins: Any = ()
    is_slow: Any = False
    least_side: Any = 1
    weights_hash: Any = ""

    def dense_map(self, samples: Sequence[Sample]) -> DenseMap:
        """One map of all the samples, which have one size and type.

        A sample with a mask comes alone, unless the operator has ``takes_shared_mask``.
        """
        raise NotImplementedError

    def scene_map(self, scene: Sample, image_size: tuple[int, int]) -> DenseMap:
        """The map of a large image that windows will slide over, for a model that was trained on images of this size.

        Define it if `dense_map` resizes its samples, so that a scene is seen at the scale of the training images.
        """
        return self.dense_map([scene])

    def interpolation(self, spacing: Spacing) -> float:
        """If it takes a volume: how many slices it wants for each one of a scan. texframe interpolates them."""
        return 1

    def margins(self, spacing: Spacing | None) -> tuple[int, int, int]:
        """If it takes a volume: the voxels at each end of z, y and x that it looks at, but does not describe."""
        raise NotImplementedError

    def volume_map(self, slab: Slab) -> DenseMap:
        """If it takes a volume: the map of some consecutive slices, as seen along z. It leaves out the `margins`."""
        raise NotImplementedError

    def load(self) -> Any:
        """Define it to read or build something slow, such as a network, and use the result through `loaded`."""
        raise NotImplementedError

    def loaded(self) -> Any:
        """What `load` returns. It runs once in each process for equal parameters, and is never pickled."""
        key: Any = type(self), fingerprint(self.get_params(), self.learned_arrays)
        return _loaded.get(key, self.load)

    def fit(self, samples: Sequence[Sample], labels: ndarray, seed: int) -> Any:
        """Define it to learn from training images. It is called on a copy of the operator, once for each draw.

        Keep what it learns as arrays of numbers, in attributes whose names end in an underscore.

        Parameters
        ----------
        samples : sequence of Sample
            Each is decoded when it is asked for.
        labels : ndarray
            The samples' classes, numbered from 0; all 0 where there are none.
        seed : int
        """
        raise NotImplementedError

    @property
    def has_fit(self) -> bool:
        return type(self).fit is not Operator.fit

    @property
    def learned_arrays(self) -> dict[str, ndarray]:
        """What `fit` learned, by attribute."""
        names = sorted(vars(self)) if self.has_fit else []
        return {name: getattr(self, name) for name in names if name.endswith("_") and not name.startswith("_")}

    @property
    def fingerprint(self) -> str:
        """A digest of its class, parameters, weights and what it learned: equal only where features are equal."""
        return fingerprint([(member, member.weights_hash, member.learned_arrays) for member in self.members])

    @property
    def members(self) -> Sequence[Operator]:
        """The single operators that make up this one."""
        return [self]

    @property
    def voters(self) -> Sequence[Operator]:
        """The parts of this one that each get a classifier of their own."""
        return [self]

    def feature_pattern(self, feature: int) -> Sequence[Circle]:
        """How reports draw a feature; empty if they cannot."""
        return []


class Circle(NamedTuple):
    """One ring of a pattern, for drawing: a shade from 0 to 1 for each sample, or none for a mix of patterns."""

    radius: float
    shades: Sequence[float] | None


class Curve(NamedTuple):
    """A plot for the report, which a selector gives as ``curve_``: named lines, with a value for each step from 0."""

    title: str
    x_label: str
    y_label: str
    lines: dict[str, list[float]]


@dataclass
class Joined(Operator):
    """Several operators side by side: what ``+`` makes in a spec.

    Parameters
    ----------
    operators : sequence of Operator
        Each keeps its own margin and its own kind of input.
    """

    operators: Sequence[Operator]

    @property
    def members(self) -> Sequence[Operator]:
        return [member for operator in self.operators for member in operator.members]

    @property
    def is_slow(self) -> bool:
        return any(member.is_slow for member in self.members)

    def validate(self) -> None:
        for operator in self.operators:
            if not isinstance(operator, Operator):
                raise InputError(f"{operator!r} is no operator: it must be an instance of texframe.Operator")
            if len(operator.voters) > 1:
                raise InputError(f"{operator!r} cannot be part of another operator; fuse them all at once")
            operator.validate()


@dataclass
class Fused(Joined):
    """Operators that each get their own classifier, whose probabilities are then mixed: what ``|`` makes in a spec.

    Parameters
    ----------
    operators : sequence of Operator
        Each may be `Joined`. Where features are extracted, they come side by side.
    """

    @property
    def voters(self) -> Sequence[Operator]:
        return self.operators


class Splitter(Component):
    """Deals the pixels of a dense map into parts. Define ``n_parts`` and ``assign``."""

    n_parts: Any

    def assign(self, y: ndarray, x: ndarray, shape: tuple[int, int]) -> ndarray:
        """Say which part each pixel belongs to.

        Parameters
        ----------
        y, x : ndarray of shape (rows, 1) and (1, columns)
            The positions asked about: a large map comes a tile at a time.
        shape : (int, int)
            The height and width of the whole map.

        Returns
        -------
        ndarray
            Integers from 0 to ``n_parts`` − 1 that broadcast to (rows, columns).
        """
        raise NotImplementedError
