"""Words the lines that say how a dataset was understood."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from texframe.core.wording import counted, some
from texframe.data.names import is_blank, natural_key
from texframe.data.sources import as_masks

if TYPE_CHECKING:
    from texframe.data.dataset import Dataset


def summary_lines(dataset: Dataset) -> list[str]:
    lines = {
        "Images": f"{len(dataset):,}",
        "Classes": _classes(dataset),
        "Masks": _masks(dataset),
        "Groups": _groups(dataset),
        "Split": _split(dataset),
        "Left out": "; ".join(dataset.origin.left_out),
    }
    return [f"{title}: {line}" for title, line in lines.items() if line]


def _classes(dataset: Dataset) -> str:
    if dataset.regions is not None:
        return f"those painted in {counted(sum(each is not None for each in dataset.regions), 'image')} of regions"
    sizes = Counter(label for label in dataset.labels if not is_blank(label))
    if not sizes:
        return ""
    examples = some([f"{label}: {sizes[label]:,}" for label in sorted(sizes, key=natural_key)], 6)
    line = f"{len(sizes):,} ({examples}){_source(dataset.origin.labels)}"
    unlabelled = len(dataset) - sizes.total()
    return f"{line}; no label for {counted(unlabelled, 'image')}" if unlabelled else line


def _masks(dataset: Dataset) -> str:
    pairs = list(zip(as_masks(dataset.masks, len(dataset)), as_masks(dataset.found_masks, len(dataset)), strict=True))
    counts = {
        "used for {}": sum(used is not None for used, _ in pairs),
        "found for {}, not used": sum(used is None and found is not None for used, found in pairs),
        "of defects for {}": sum(mask is not None for mask in as_masks(dataset.truth, len(dataset))),
    }
    return "; ".join(text.format(counted(count, "image")) for text, count in counts.items() if count)


def _groups(dataset: Dataset) -> str:
    sizes = Counter(dataset.group_keys())
    alone = sizes.pop(None, 0)
    if not sizes:
        return ""
    line = f"{len(sizes):,}{_source(dataset.origin.groups)}"
    return f"{line}; none for {counted(alone, 'image')}" if alone else line


def _split(dataset: Dataset) -> str:
    if not dataset.problems:
        return ""
    tested = len(np.unique(np.concatenate([test for _, test in dataset.problems.values()])))
    line = f"{len(dataset.trainable):,} to train and {tested:,} to test"
    if len(dataset.problems) > 1:
        line += f", in {len(dataset.problems)} problems"
    return "; ".join(filter(None, (line, dataset.origin.split)))


def _source(origin: str) -> str:
    return f", from {origin}" if origin else ""
