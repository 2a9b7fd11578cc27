"""The forms in which users hand over images and masks."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeGuard

import numpy as np
from PIL import Image

from texframe.core.errors import ImageError, InputError
from texframe.data.reader_contract import Decoded
from texframe.data.voxels import Volume
from texframe.runtime.files import FilePath


@dataclass(frozen=True)
class MaskFiles:
    """Several masks of one image. A pixel is inside if it is inside any."""

    paths: tuple[FilePath, ...]


@dataclass(frozen=True, eq=False)
class Cutout:
    """A piece of an image that is already decoded."""

    name: str
    decoded: Decoded


Source = np.ndarray | FilePath | Cutout | Volume


@dataclass(frozen=True, eq=False)
class Region:
    """In place of a volume's mask: the voxels of one value in a label volume. Their surroundings stay in view."""

    label_volume: Source
    value: int
    mask: Source | MaskFiles | None = None


Mask = Source | MaskFiles | Region | None
Images = Sequence[Source] | np.ndarray
Masks = Sequence[Mask] | np.ndarray | None
MasksOrFalse = Masks | Literal[False]


def is_path(source: object) -> TypeGuard[FilePath]:
    return isinstance(source, str | os.PathLike)


def name_of(source: Source, position: int) -> str:
    if isinstance(source, Cutout):
        return source.name
    return os.fspath(source) if is_path(source) else f"image {position}"


def titled(role: str, source: object) -> str:
    """Such as "mask a.png", or just "mask" for an array."""
    return f"{role} {os.fspath(source)}" if is_path(source) else role


@contextmanager
def naming(role: str, source: object) -> Iterator[None]:
    """An `ImageError` within the block is about an image's mask or regions, and not the image itself."""
    try:
        yield
    except ImageError as error:
        raise ImageError(f"{titled(role, source)}: {error}") from error


def as_sources(images: Any, what: str = "images") -> Sequence[Any]:
    """A list of arrays and paths, or a stack, as something that can be indexed."""
    if is_path(images) or isinstance(images, Image.Image) or not np.iterable(images):
        raise InputError(f"{what} must be a list of arrays or paths; for a single one, pass [{what[:-1]}]")
    if hasattr(images, "to_numpy"):
        images = images.to_numpy()
    if not isinstance(images, np.ndarray):
        return images if isinstance(images, list | tuple) else list(images)
    if images.dtype.kind in "OUS":
        return images.reshape(-1).tolist()
    if images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4):
        raise InputError(
            f"an array of shape {images.shape} looks like one {what[:-1]}, not a stack of {what}; pass [{what[:-1]}]"
        )
    return images  # type: ignore[return-value]


def as_masks(masks: Masks, count: int) -> Sequence[Mask]:
    listed = [None] * count if masks is None else as_sources(masks, "masks")
    if len(listed) != count:
        raise InputError(f"there are {count} images but {len(listed)} masks; use None for an image without one")
    return listed


def masks_to_use(masks: MasksOrFalse, fitted_with_masks: bool) -> Masks:
    """What was fitted on the inside of masks goes without them only when it is told to, by False."""
    if masks is None and fitted_with_masks:
        raise InputError(
            "it was fitted with masks, and would misjudge whole images; give `masks`, or `masks=False` to go without. "
            "scikit-learn passes masks on to score only after sklearn.set_config(enable_metadata_routing=True)"
        )
    return None if masks is False else masks


def absolute(source: Any) -> Any:
    """An image or a mask as a worker can find it, whose working directory is its own."""
    if isinstance(source, MaskFiles):
        return MaskFiles(tuple(map(absolute, source.paths)))
    if isinstance(source, Region):
        return Region(absolute(source.label_volume), source.value, absolute(source.mask))
    return Path(source).absolute() if is_path(source) else source
