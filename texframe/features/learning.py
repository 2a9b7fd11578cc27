"""Fits the operators that learn from training images."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from texframe.core.contracts import Operator
from texframe.core.errors import ImageError, InputError, blame
from texframe.data.samples import Sample
from texframe.data.sources import Images, Masks, as_masks, name_of
from texframe.data.volumes.key_slices import load_key_sample
from texframe.features.layout import Block, Layout


def learns(operator: Operator) -> bool:
    return any(member.has_fit for member in operator.members)


def check_fitted(operator: Operator) -> None:
    for member in operator.members:
        if member.has_fit and not member.learned_arrays:
            raise InputError(
                f"{member} learns from training images, so it has no features before it is fitted; "
                "evaluate it in a recipe, or fit a texframe.TextureFeatures"
            )


def unfitted_copy(operator: Operator) -> Operator:
    """A copy that shares nothing with the original, and has learned nothing."""
    with blame(operator):
        operator = deepcopy(operator)
    for member in operator.members:
        for name in member.learned_arrays:
            delattr(member, name)
    return operator


def fit_operator(layout: Layout, images: Images, masks: Masks, y: np.ndarray, seed: int) -> Operator:
    """A copy of a layout's operator, fitted on these images. Under a colour option, each band is a sample."""
    operator = unfitted_copy(layout.operator)
    for position, member in enumerate(operator.members):
        if member.has_fit:
            blocks = [block for block in layout.blocks if block.position == position]
            with blame(member):
                member.fit(_TrainingSamples(images, masks, blocks), y.repeat(len(blocks)), seed)
                _make_plain(member)
    return operator


def _make_plain(member: Operator) -> None:
    """What it learned becomes arrays at once, so that it works in memory just as it will from a file."""
    learned = {name: np.asarray(value) for name, value in member.learned_arrays.items()}
    if not learned:
        raise InputError(f"{member} must keep what its fit learns in attributes whose names end in an underscore")
    for name, array in learned.items():
        if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
            raise InputError(f"{member} must learn arrays of finite numbers, but its {name} is none")
        setattr(member, name, array)


class _TrainingSamples(Sequence[Sample]):
    """Decodes an image only when it is asked for, so that memory does not grow with the training set."""

    def __init__(self, images: Images, masks: Masks, blocks: Sequence[Block]) -> None:
        self.images, self.masks, self.blocks = images, as_masks(masks, len(images)), blocks

    def __len__(self) -> int:
        return len(self.images) * len(self.blocks)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        image, at = divmod(range(len(self))[index], len(self.blocks))
        try:
            sample = load_key_sample(self.images[image], self.masks[image], self.blocks[at].form)
        except ImageError as error:
            raise ImageError(f"{name_of(self.images[image], image)}: {error}") from error
        return self.blocks[at].inputs([sample])[0]
