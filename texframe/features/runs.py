"""Reads a batch of images as runs of like ones, which an operator can code as one stack."""

from collections.abc import Iterator, Sequence

from texframe.core.errors import ImageError
from texframe.data.samples import Form, Sample, load_forms
from texframe.data.sources import Source

# An image, its mask, and whether it is only ever tested, so that it needs no copies.
Item = tuple[Source, Source | None, bool]


def read_runs(
    items: Sequence[Item], pixels: int, forms: tuple[Form, ...], errors: dict[int, str]
) -> Iterator[tuple[slice, list[list[Sample]]]]:
    """Consecutive samples of one size and type, up to so many pixels. Unreadable ones go to ``errors``."""
    run: list[list[Sample]] = []
    start, form = 0, None
    for position, (source, mask, _) in enumerate(items):
        try:
            sample = load_forms(source, mask, forms)
        except ImageError as error:
            errors[position] = str(error)
            continue
        planes, inside = sample[0]
        own = planes[0].shape, planes[0].dtype, len(planes), inside is None
        if run and (own != form or position != start + len(run)):
            yield slice(start, start + len(run)), run
            run = []
        run.append(sample)
        start, form, is_full = (
            position + 1 - len(run),
            own,
            (len(run) + 1) * planes[0].size > pixels or inside is not None,
        )
        del sample, planes, inside  # a huge image must be gone before the next is read
        if is_full:
            yield slice(start, position + 1), run
            run.clear()
    if run:
        yield slice(start, start + len(run)), run
