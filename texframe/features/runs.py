"""Decodes a batch of images as runs of like ones, which an operator can take at once."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from texframe.core.errors import ImageError
from texframe.data.samples import Form, Sample, load_forms
from texframe.data.sources import Mask, Source
from texframe.data.voxels import IsVolume, Volume

# An image, its mask, and whether it is only ever tested, so that it needs no copies.
Item = tuple[Source, Mask, bool]


class Run(NamedTuple):
    """Consecutive images of one size and type, each in every form. An image with a mask is a run of its own."""

    start: int
    images: list[list[Sample]]

    @property
    def rows(self) -> slice:
        return slice(self.start, self.start + len(self.images))


def read_runs(
    items: Sequence[Item],
    forms: tuple[Form, ...],
    pixels: int,
    errors: dict[int, str],
    on_volume: Callable[[int, Volume], None] | None = None,
) -> Iterator[Run]:
    """Runs of up to so many pixels. The cause goes to ``errors`` for an image that cannot be read.

    A volume is handed to ``on_volume`` with its position. Without that, it is an error.
    """
    images: list[list[Sample]] = []
    end, room, shape, dtype, has_forms = 0, 0, None, None, len(forms) > 1
    for position, (source, mask, _) in enumerate(items):
        try:
            image = load_forms(source, mask, forms)
        except ImageError as error:
            if on_volume and isinstance(error, IsVolume):
                on_volume(position, error.volume)
            else:
                errors[position] = str(error)
            continue
        plane, inside = image[0].planes[0], image[0].mask
        if has_forms and inside is None:  # alpha is a mask in one form, and a band in another
            inside = next((sample.mask for sample in image if sample.mask is not None), None)
        if position != end or plane.shape != shape or plane.dtype != dtype or inside is not None:
            if images:
                yield Run(end - len(images), images)
            images, shape, dtype = [], plane.shape, plane.dtype
            room = max(1, pixels // plane.size) if inside is None else 1
        images.append(image)
        end = position + 1
        del image, plane, inside  # a huge image must be gone before the next is read
        if len(images) == room:
            yield Run(end - room, images)
            images.clear()
            shape = None
    if images:
        yield Run(end - len(images), images)
