"""Reads a batch of images as runs of like ones, which an operator can code as one stack."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from texframe.data.pictures import Picture, Source, load_picture
from texframe.errors import ImageError


class Item(NamedTuple):
    source: Source
    mask: Source | None
    may_train: bool  # an image that is only ever tested needs no copies


def read_runs(
    items: Sequence[Item], pixels: int, grey: bool, problems: dict[int, str]
) -> Iterator[tuple[slice, list[Picture]]]:
    """Consecutive pictures of one size and type, up to so many pixels. Unreadable ones go to ``problems``."""
    run: list[Picture] = []
    start, form = 0, None
    for position, (source, mask, _) in enumerate(items):
        try:
            picture = load_picture(source, mask, grey=grey)
        except ImageError as error:
            problems[position] = str(error)
            continue
        own = picture.shape, picture.planes[0].dtype, len(picture.planes), picture.mask is None
        if run and (own != form or position != start + len(run)):
            yield slice(start, start + len(run)), run
            run = []
        run.append(picture)
        start, form, is_full = position + 1 - len(run), own, (len(run) + 1) * picture.planes[0].size > pixels
        del picture  # a huge image must be gone before the next is read
        if is_full or run[0].mask is not None:
            yield slice(start, position + 1), run
            run.clear()
    if run:
        yield slice(start, start + len(run)), run
