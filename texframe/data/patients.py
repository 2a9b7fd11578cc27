"""Groups scans by the patient ids in their headers. The ids themselves go no further than this module."""

import os
import re
from collections import Counter
from dataclasses import replace
from threading import Lock

from texframe.data.dataset import Dataset
from texframe.data.groups import linked_groups
from texframe.data.names import counted
from texframe.data.reading import ScanHeader
from texframe.data.series import header_of, may_be_scan, scan_files

PLACEHOLDER = re.compile(
    r"[\W_0x]*|anon(ym(ous|i[sz]ed))?|unknown|none|null|n/?a|no.?id|removed|patient(.?id)?|id", re.I
)
IGNORED = "which is taken for a placeholder; if they are of one patient, an accuracy says nothing about others"
KEPT = "and share a fold; if that id is a placeholder, give `group` a column, or `group=none`"

# For the whole process, so that a patient has one number in a training set and in a test set that is loaded apart.
_numbers: dict[str, int] = {}
_numbering = Lock()


def grouped_by_patient(dataset: Dataset) -> Dataset:
    """Scans of one patient join one group, named "patient 1" and so on unless it has a name already."""
    if not any(map(may_be_scan, {image[-6:] for image in dataset.images if isinstance(image, str)})):
        return dataset  # by the distinct endings, since there may be a million files
    headers = [_header(image) if isinstance(image, str) else None for image in dataset.images]
    scans = [header for header in headers if header]
    ids, notes = Counter(header.patient for header in scans), _slice_notes(scans)
    real = {each for each in ids if not PLACEHOLDER.fullmatch(each)}
    if len(dataset) > 1 and (unnamed := sum(count for each, count in ids.items() if each not in real)):
        notes.append(f"the patient id is empty or a placeholder in {counted(unnamed, 'scan')}, and groups none of them")
    commonest = max(real, key=ids.__getitem__, default="")
    if real and ids[commonest] > max(1, len(dataset) / 2):
        notes.append(f"{ids[commonest]:,} scans have one patient id, " + (IGNORED if len(real) == 1 else KEPT))
        real = set() if len(real) == 1 else real
    if not real:
        return replace(dataset, notes=dataset.notes + notes) if notes else dataset
    patients = [_anonymous(header.patient) if header and header.patient in real else None for header in headers]
    given = dataset.group_keys()
    linked = linked_groups(given, patients).tolist()
    names = {
        group: key for keys in (patients, given) for group, key in zip(linked, keys, strict=True) if key is not None
    }
    source = " and ".join(filter(None, (dataset.origin.groups, "the scans' patient ids")))
    return replace(
        dataset,
        groups=[names.get(group, "") for group in linked],
        notes=dataset.notes + notes,
        origin=replace(dataset.origin, groups=source),
    )


def _header(path: str) -> ScanHeader | None:
    """A folder's is that of its first slice, but the folder stands alone."""
    if not may_be_scan(path):
        return None
    if not os.path.isdir(path):  # noqa: PTH112 (no errors)
        return header_of(path)
    first = next(filter(None, map(header_of, scan_files(path))), None)
    return first and first._replace(series="")


def _slice_notes(scans: list[ScanHeader]) -> list[str]:
    slices = sum(count for series, count in Counter(scan.series for scan in scans).items() if series and count > 1)
    return [
        f"{slices:,} slices of series are taken as 2-D images; a volume is a folder that holds one series alone"
    ] * bool(slices)


def _anonymous(patient: str) -> str:
    with _numbering:
        return f"patient {_numbers.setdefault(patient, len(_numbers) + 1)}"
