"""Describes a batch of images in several layouts. Each image is decoded once, and each operator runs once on it."""

from collections.abc import Sequence
from functools import partial
from time import perf_counter

import numpy as np

from texframe.core.errors import ImageError
from texframe.data.groups import Duplicates
from texframe.data.masks import FLAT_WITH_REGION
from texframe.data.samples import Form, Sample
from texframe.data.sources import Region, Source
from texframe.data.volumes.opening import open_volume
from texframe.data.volumes.slabs import MaskedVolume
from texframe.data.voxels import Volume
from texframe.features.cached import describe_samples
from texframe.features.copies import MIN_SIDE, ORIGINAL, Copy
from texframe.features.layout import Layout, takes_volumes
from texframe.features.plan import Destination, plan_for
from texframe.features.pooling import Pooling
from texframe.features.runs import Item, Run, read_runs
from texframe.features.tables import FeatureTables
from texframe.limits import check_side
from texframe.runtime.memory import keep_freed_memory

THIN_MASK = (
    "its mask leaves no pixel with a whole neighbourhood; "
    "to learn from thin shapes, such as cracks, name the mask in a list's regions column instead"
)
IS_FLAT = "is a 2-D image, but the operator needs a volume or a video; in Python, pass one (z, y, x) array in a list"


class Describer:
    """A task that can be pickled: call it with a batch of items.

    The columns of an operator that has yet to learn stay zero. With ``duplicates``, it also records what is needed to
    find the images' copies.
    """

    def __init__(self, layouts: Sequence[Layout], duplicates: Duplicates | None = None) -> None:
        self.layouts, self.duplicates = layouts, duplicates
        self.forms = tuple(dict.fromkeys(form for layout in layouts for form in layout.forms)) or ("surface",)
        self.least_side = max((layout.least_side for layout in layouts), default=1)
        self.run_pixels = max((block.member.batch_pixels for layout in layouts for block in layout.blocks), default=0)
        self.plan = plan_for(layouts)
        self.needs_volumes = any(takes_volumes(layout.operator) for layout in layouts)

    def __call__(self, items: Sequence[Item]) -> FeatureTables:
        keep_freed_memory()
        batch = FeatureTables.zeros(self.layouts, len(items), self.duplicates)
        forms = self._forms_for(items)
        on_volume = partial(self._describe_volume, batch, items)
        are_volumes = self.needs_volumes or all(isinstance(mask, Region) for _, mask, _ in items)
        for position, (source, *_) in enumerate(items) if are_volumes else ():
            on_volume(position, source)
        for run in () if are_volumes else read_runs(items, forms, self.run_pixels, batch.errors, on_volume):
            self._record_facts(batch, run)
            self._describe_run(batch, run, is_trained_on=not all(tested_only for *_, tested_only in items[run.rows]))
        for layout, values, present in batch.tables.values():
            values[~present] = 0
            for position in np.flatnonzero(~present.any(axis=1)).tolist() if layout.copy == ORIGINAL else ():
                batch.errors.setdefault(position, THIN_MASK)
        return batch

    def _forms_for(self, items: Sequence[Item]) -> tuple[Form, ...]:
        """Near-duplicates are found by the surface, unless the grey sample is the same thing."""
        if self.duplicates != "near" or "surface" in self.forms:
            return self.forms
        is_plain = self.forms == ("grey",) and all(mask is None for _, mask, _ in items)
        return self.forms if is_plain else (*self.forms, "surface")

    def _describe_volume(self, batch: FeatureTables, items: Sequence[Item], row: int, source: Source) -> None:
        from texframe.features.volumes import describe_volume  # 2-D images need none of it

        _, mask, is_tested_only = items[row]
        try:
            stored = open_volume(source, as_grey=self.forms == ("grey",))
            if not isinstance(stored, Volume):
                raise ImageError(IS_FLAT if self.needs_volumes else FLAT_WITH_REGION)
            volume = MaskedVolume(stored, mask)
            describe_volume(volume, self.plan, batch, row, self.duplicates, copies=not is_tested_only)
        except ImageError as error:
            batch.errors[row] = str(error)

    def _record_facts(self, batch: FeatureTables, run: Run) -> None:
        facts, first = batch.facts[run.rows], run.images[0][0]
        facts["size"] = first.shape
        if self.forms != ("grey",):
            facts["is_grey"] = [all(sample.is_grey() for sample in image) for image in run.images]
        if self.duplicates is None:
            return
        facts["area"] = first.planes[0].size if first.mask is None else np.count_nonzero(first.mask)
        facts["digest"] = facts["whole_digest"] = [image[0].digest() for image in run.images]
        if batch.signatures is not None:
            from texframe.data.duplicates import signature

            for row, (*_, surface) in enumerate(run.images, run.start):
                batch.signatures[row] = signature(surface.planes[0], surface.mask)
            if len(run.images[0]) > 1:
                facts["whole_digest"] = [image[-1].digest() for image in run.images]

    def _describe_run(self, batch: FeatureTables, run: Run, *, is_trained_on: bool) -> None:
        shape = run.images[0][0].shape
        try:
            check_side(shape, self.least_side)
        except ImageError as error:
            batch.errors |= dict.fromkeys(range(run.rows.start, run.rows.stop), str(error))
            return
        gets_copies = is_trained_on and min(shape) >= MIN_SIDE
        for layout, _, present in batch.tables.values():
            if layout.copy != ORIGINAL and not gets_copies:
                present[run.rows] = False
        for form, copy in self.plan:
            if gets_copies or copy == ORIGINAL:
                at = self.forms.index(form)
                self._describe_view(batch, run.start, [image[at] for image in run.images], form, copy)

    def _describe_view(self, batch: FeatureTables, start: int, samples: list[Sample], form: Form, copy: Copy) -> None:
        """Run a view's jobs. If an operator refuses a run, its images are tried singly to find those at fault."""
        jobs = self.plan[form, copy].values()
        try:
            copies = samples if copy == ORIGINAL else [copy.of(sample) for sample in samples]
            for job in jobs:
                started = perf_counter()
                self._run_job(batch, start, copies, job)
                batch.seconds[job[0].block.identity, form, copy] += perf_counter() - started  # type: ignore[assignment]
        except ImageError as error:
            rows = slice(start, start + len(samples))
            for destination in (each for job in jobs for each in job):
                table = batch[destination.layout]
                table.values[rows, :, destination.block.columns] = 0
                table.present[rows] &= len(samples) > 1
            if len(samples) > 1:
                for row, sample in enumerate(samples, start):
                    self._describe_view(batch, row, [sample], form, copy)
            elif copy == ORIGINAL:  # where only a copy fails, training does without it
                batch.errors[start] = str(error)

    def _run_job(self, batch: FeatureTables, start: int, samples: list[Sample], job: list[Destination]) -> None:
        block, tables = job[0].block, [batch[destination.layout] for destination in job]
        mask = samples[0].mask  # turned copies have one, and mostly the same
        can_stack = mask is None or (block.member.takes_shared_mask and all(each.mask is mask for each in samples))
        pixels = block.member.batch_pixels if can_stack else 0
        together = max(1, min(pixels // samples[0].planes[0].size, block.member.batch_samples))
        for first in range(0, len(samples), together):
            inputs = block.inputs(samples[first : first + together])
            rows = slice(start + first, start + first + len(inputs))
            poolings = [
                Pooling(destination.parts, table.values[rows, :, destination.block.columns])
                for destination, table in zip(job, tables, strict=True)
            ]
            presence = describe_samples(block.member, inputs, poolings)
            for table, present in zip(tables, presence, strict=True):
                table.present[rows] &= present
