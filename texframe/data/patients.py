"""Groups scans by the patient ids in their headers. The ids themselves go no further than this module."""

import os
import re
from collections import Counter
from dataclasses import replace
from threading import Lock

from texframe.core.wording import counted
from texframe.data.dataset import Dataset
from texframe.data.groups import linked_groups
from texframe.data.reader_contract import ScanHeader
from texframe.data.series import header_of, may_be_scan, scan_files
from texframe.data.sources import is_path

PLACEHOLDER = re.compile(
    r"[\W_0x]*|anon(ym(ous|i[sz]ed))?|unknown|none|null|n/?a|no.?id|removed|patient(.?id)?|id", re.I
)
ONLY_ID = "which is taken for a placeholder; if they are of one patient, an accuracy says nothing about others"
COMMON_ID = "and share a fold; if that id is a placeholder, give `group` a column, or `group=none`"

# For the whole process, so that a patient has one number in a training set and in a test set that is loaded apart.
_numbers: dict[str, int] = {}
_numbering = Lock()


def with_default_groups(dataset: Dataset) -> Dataset:
    """For a dataset that was put together in Python: given groups replace the patient ids, as `group` does."""
    return dataset if dataset.groups is not None or dataset.origin.groups_are_final else grouped_by_patient(dataset)


def grouped_by_patient(dataset: Dataset) -> Dataset:
    """Scans of one patient join one group, named "patient 1" and so on unless it has a name already."""
    paths = [os.fspath(image) if is_path(image) else "" for image in dataset.images]
    if not any(map(may_be_scan, {path[-6:] for path in paths if path})):
        return dataset  # by the distinct endings, since there may be a million files
    headers = [_header(path) if path else None for path in paths]
    real, notes = _real_ids([header.patient for header in headers if header], len(dataset))
    dataset = replace(dataset, notes=dataset.notes + _slice_notes(paths, headers) + notes)
    if not real:
        return dataset
    patients = [_anonymous(header.patient) if header and header.patient in real else None for header in headers]
    given = dataset.group_keys()
    linked = linked_groups(given, patients).tolist()
    names = {
        group: key for keys in (patients, given) for group, key in zip(linked, keys, strict=True) if key is not None
    }
    source = " and ".join(filter(None, (dataset.origin.groups, "the scans' patient ids")))
    return replace(
        dataset, groups=[names.get(group, "") for group in linked], origin=replace(dataset.origin, groups=source)
    )


def _real_ids(ids: list[str], n_samples: int) -> tuple[set[str], list[str]]:
    """The ids that are no placeholders, and notes on the doubtful ones."""
    real, notes = Counter(each for each in ids if not PLACEHOLDER.fullmatch(each)), []
    if n_samples > 1 and (unnamed := len(ids) - real.total()):
        notes.append(f"the patient id is empty or a placeholder in {counted(unnamed, 'scan')}, and groups none of them")
    if (most := max(real.values(), default=0)) > max(1, n_samples / 2):
        notes.append(f"{most:,} scans have one patient id, " + (ONLY_ID if len(real) == 1 else COMMON_ID))
        if len(real) == 1:
            real.clear()
    return set(real), notes


def _header(path: str) -> ScanHeader | None:
    """A folder's is that of its first slice, but the folder stands alone."""
    if not may_be_scan(path):
        return None
    if not os.path.isdir(path):  # noqa: PTH112 (no errors)
        return header_of(path)
    first = next(filter(None, map(header_of, scan_files(path))), None)
    return first and first._replace(series="")


def _slice_notes(paths: list[str], headers: list[ScanHeader | None]) -> list[str]:
    series = [header.series if header else "" for header in headers]
    sizes = Counter(filter(None, series))
    slices = [path for path, own in zip(paths, series, strict=True) if sizes[own] > 1]
    if not slices:
        return []
    return [
        f"{len(slices):,} slices of series, such as {slices[0]}, are taken as 2-D images; "
        "a volume is a folder that holds one series alone"
    ]


def _anonymous(patient: str) -> str:
    with _numbering:
        return f"patient {_numbers.setdefault(patient, len(_numbers) + 1)}"
