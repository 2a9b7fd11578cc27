"""Describes a volume in several layouts, in one pass over its slabs."""

from collections.abc import Sequence
from time import perf_counter

import numpy as np

from texframe.core.errors import ImageError
from texframe.data.groups import Duplicates
from texframe.data.samples import Form, Sample, blanked
from texframe.data.volumes.copy_evidence import CopyEvidence
from texframe.data.volumes.slabs import MaskedVolume, Slab
from texframe.features.copies import MIN_SIDE, ORIGINAL, Copy
from texframe.features.plan import Destination, Plan
from texframe.features.tables import FeatureTables
from texframe.features.volume_sums import SumsOfSlabs, SumsOfSlices, VolumeSums
from texframe.limits import check_side

REGION_AT_EDGE = "its region lies wholly in the margin that the operator needs at the edges of the volume or its mask"


class _View:
    """The jobs that see one form and copy of a volume, each with its running sums."""

    def __init__(self, form: Form, copy: Copy, jobs: Sequence[list[Destination]]) -> None:
        self.form, self.copy = form, copy
        self.jobs = [(job, _sums_for(job)) for job in jobs]
        self.needs_every_slice = any(isinstance(sums, SumsOfSlabs) for _, sums in self.jobs)

    def add(self, slab: Slab, batch: FeatureTables) -> None:
        if self.copy != ORIGINAL:
            slab = slab if self.needs_every_slice else slab[slab.areas() > 0]
            if not len(slab):
                return
            slab = _copied(slab, self.copy)
        for job, sums in self.jobs:
            block, started = job[0].block, perf_counter()
            sums.add(slab.with_planes(block.planes))
            batch.seconds[block.identity, self.form, self.copy] += perf_counter() - started  # type: ignore[assignment]

    def write(self, batch: FeatureTables, row: int) -> None:
        for job, sums in self.jobs:
            for destination, (values, present) in zip(job, sums.results(), strict=True):
                table = batch[destination.layout]
                table.values[row, :, destination.block.columns] = values
                table.present[row] &= present


def describe_volume(
    volume: MaskedVolume, plan: Plan, batch: FeatureTables, row: int, duplicates: Duplicates | None, *, copies: bool
) -> None:
    """Fill one row of a batch, or raise `ImageError`. With ``copies``, for the layouts of training copies too."""
    shape = volume.volume.shape
    check_side(shape[1:], max((table.layout.least_side for table in batch.tables.values()), default=1))
    copies = copies and min(shape[1:]) >= MIN_SIDE
    views = [_View(*key, list(jobs.values())) for key, jobs in plan.items() if copies or key[1] == ORIGINAL]
    forms = list(dict.fromkeys(view.form for view in views))
    forms += ["surface"] if duplicates else []
    evidence, is_grey = CopyEvidence(shape), True
    for slabs in volume.slabs(forms):
        for view in list(views):
            try:
                view.add(slabs[forms.index(view.form)], batch)
            except ImageError:
                if view.copy == ORIGINAL:
                    raise
                views.remove(view)  # where only a copy fails, training does without it
        is_grey = is_grey and all(Sample(slab.planes).is_grey() for slab in slabs)
        if duplicates:
            evidence.add(slabs[-1])
    for view in views:
        view.write(batch, row)
    described = {(view.form, view.copy) for view in views}
    for layout, _, present in batch.tables.values():
        if layout.copy != ORIGINAL:
            present[row] &= all((form, layout.copy) in described for form in layout.forms)
        elif volume.region is not None and not present[row].any():
            raise ImageError(REGION_AT_EDGE)
    facts = batch.facts[row]
    facts["size"], facts["depth"], facts["is_grey"] = shape[1:], shape[0], is_grey
    if duplicates:
        _record_evidence(evidence, volume, batch, row)


def _record_evidence(evidence: CopyEvidence, volume: MaskedVolume, batch: FeatureTables, row: int) -> None:
    facts, (_, height, width) = batch.facts[row], volume.volume.shape
    # Without a mask, the area is that of one slice, as an image's is that of the image.
    facts["area"] = height * width if volume.mask is None and volume.region is None else evidence.area
    facts["digest"], facts["whole_digest"] = evidence.digest, evidence.whole_digest
    if batch.signatures is not None:
        from texframe.data.duplicates import signature

        (section,), valid = evidence.section
        batch.signatures[row] = signature(section, valid)


def _sums_for(job: list[Destination]) -> VolumeSums:
    block = job[0].block
    kind = SumsOfSlabs if block.member.takes == "volume" else SumsOfSlices
    return kind(block.member, [destination.parts for destination in job], block.width)


def _copied(slab: Slab, copy: Copy) -> Slab:
    """Each slice rescaled or turned on its own."""
    slices = [_copied_slice(slab.sample(at), copy) for at in range(len(slab))]
    planes = [np.stack(each) for each in zip(*(sample.planes for sample in slices), strict=True)]
    mask = region = None
    if any(sample.mask is not None for sample in slices):
        mask = np.stack([np.ones(each.shape, bool) if each.mask is None else each.mask for each in slices])
    if slab.region is not None:
        region = np.stack([copy.of(Sample([each.astype(np.uint8)])).planes[0] for each in slab.region]) > 0
    return Slab(planes, mask, region, slab.spacing)


def _copied_slice(sample: Sample, copy: Copy) -> Sample:
    if sample.mask is None or sample.mask.any():
        return copy.of(sample)
    blank = copy.of(Sample([blanked(plane, sample.mask) for plane in sample.planes]))
    return Sample(blank.planes, np.zeros(blank.shape, bool))
