"""What MVTec AD's layout adds to class folders: a folder named ``good``, and defects' masks in ``ground_truth``."""

import os
from dataclasses import replace
from pathlib import Path

from texframe.data.dataset import Dataset
from texframe.data.layouts.folders import FROM_FOLDERS
from texframe.data.names import GOOD_LABELS, words_of
from texframe.data.sources import Mask, MaskFiles

TRUTH_FOLDERS = ({"ground", "truth"}, {"groundtruth"}, {"truth"}, {"gt"})


def as_good_folder(dataset: Dataset, root: Path) -> Dataset:
    """If the root itself is named ``good``, so are all its images, and its subfolders are batches and not labels."""
    name, origin = root.resolve().name, dataset.origin
    if name.casefold() not in GOOD_LABELS or dataset.problems or origin.labels != FROM_FOLDERS:
        return dataset
    if dataset.groups is None and len(set(dataset.labels)) > 1:
        dataset = replace(dataset, groups=dataset.labels, origin=replace(origin, groups="the subfolders"))
    return replace(dataset, labels=[name] * len(dataset))


def with_ground_truth(dataset: Dataset, root: Path) -> Dataset:
    """Found masks that lie in such a folder become the truth. Others may well mark the part, and not its defects."""

    def is_truth(mask: Mask) -> bool:
        path = mask.paths[0] if isinstance(mask, MaskFiles) else mask
        folders = Path(os.path.relpath(path, root)).parent.parts if isinstance(path, str) else ()
        return any(words_of(name) in TRUTH_FOLDERS for name in folders)

    found = [] if dataset.found_masks is None or dataset.truth is not None else dataset.found_masks
    truth = [mask if is_truth(mask) else None for mask in found]
    if not any(truth):
        return dataset
    others = [None if marked else mask for mask, marked in zip(found, truth, strict=True)]
    return replace(dataset, truth=truth, found_masks=others)
