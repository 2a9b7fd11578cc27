"""Decodes a batch of images as runs of like ones, which an operator can take at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from texframe.core.errors import ImageError
from texframe.data.samples import Form, Sample, load_forms
from texframe.data.sources import Mask, Source

# An image, its mask, and whether it is only ever tested, so that it needs no copies.
Item = tuple[Source, Mask, bool]


class Run(NamedTuple):
    """Consecutive images of one size and type, each in every form. An image with a mask is a run of its own."""

    start: int
    images: list[list[Sample]]

    @property
    def rows(self) -> slice:
        return slice(self.start, self.start + len(self.images))


def read_runs(items: Sequence[Item], forms: tuple[Form, ...], pixels: int, errors: dict[int, str]) -> Iterator[Run]:
    """Runs of up to so many pixels. The cause goes to ``errors`` for an image that cannot be read."""
    images: list[list[Sample]] = []
    start, kind = 0, None
    for position, (source, mask, _) in enumerate(items):
        try:
            image = load_forms(source, mask, forms)
        except ImageError as error:
            errors[position] = str(error)
            continue
        plane, is_masked = image[0].planes[0], image[0].mask is not None
        if len(forms) > 1:  # alpha is a mask in one form, and a band in another
            is_masked = any(sample.mask is not None for sample in image)
        own_kind = plane.shape, plane.dtype, is_masked
        if images and (own_kind != kind or position != start + len(images)):
            yield Run(start, images)
            images = []
        start, kind = position - len(images), own_kind
        images.append(image)
        is_full = is_masked or (len(images) + 1) * plane.size > pixels
        del image, plane  # a huge image must be gone before the next is read
        if is_full:
            yield Run(start, images)
            images.clear()
    if images:
        yield Run(start, images)
