"""Code maps at the image's own size."""

from typing import Literal

import numpy as np

from texframe.core.contracts import Operator
from texframe.core.discovery import get_registry
from texframe.core.errors import InputError, unknown
from texframe.core.recipe_names import CLASSIC, named_recipe
from texframe.core.registry import Registry
from texframe.data.samples import Sample, load_sample
from texframe.data.sources import Source
from texframe.features.learning import check_fitted
from texframe.features.patterns import PatternOperator

PADDINGS = {"reflect": "reflect", "symmetric": "symmetric", "edge": "edge", "wrap": "wrap", "zero": "constant"}


def code_maps(
    image: Source,
    operator: str | Operator | None = None,
    *,
    border: Literal["reflect", "symmetric", "edge", "wrap", "zero", "ignore"] = "reflect",
    registry: Registry | None = None,
) -> list[np.ndarray]:
    """Code every pixel of an image, as scikit-image's ``local_binary_pattern`` does.

    Parameters
    ----------
    image : array or path
    operator : str or PatternOperator, optional
        By default that of the recipe "classic".
    border : {"reflect", "symmetric", "edge", "wrap", "zero", "ignore"}
        How the image continues past its edges, as in ``numpy.pad``; scikit-image uses "zero". With "ignore", pixels
        too near an edge get −1, as do those near a NaN or transparent pixel under any border.
    registry : Registry, optional

    Returns
    -------
    list of ndarray of int64
        One map of the image's height and width for each histogram.
    """
    if border != "ignore" and border not in PADDINGS:
        raise unknown("border", border, [*PADDINGS, "ignore"])
    sample, maps = load_sample(image), []
    operator = named_recipe(CLASSIC, registry).operator if operator is None else operator
    for member in (registry or get_registry()).create("operator", operator).members:
        if not isinstance(member, PatternOperator):
            raise InputError(f"{member} is no pattern operator, so it has no codes")
        check_fitted(member)
        padded = sample if border == "ignore" else _padded(sample, member.margin, PADDINGS[border])
        dense, own = member.dense_map([padded]), [np.full(sample.shape, -1) for _ in member.bins]
        inset = member.margin if border == "ignore" else 0
        for tile in dense.tiles():
            coded = dense.read(tile)
            for full, codes in zip(own, coded.maps, strict=True):
                np.copyto(full[inset:, inset:][tile.area], codes, "unsafe", coded.counted is None or coded.counted)
        maps += own
    return maps


def _padded(sample: Sample, margin: int, mode: str) -> Sample:
    def pad(plane: np.ndarray) -> np.ndarray:
        return np.pad(plane, margin, mode)  # type: ignore[call-overload]

    return Sample([pad(sample.planes[0])], None if sample.mask is None else ~pad(~sample.mask))
