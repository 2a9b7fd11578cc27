"""What copies and groups mean for a result, and how the user is told."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from texframe.core.wording import counted
from texframe.evaluation.draws import Draw
from texframe.models.described import DescribedDataset

NAMED_CONFLICTS = 3


class Leaks(NamedTuple):
    """For each draw, the test images that have a copy, or a member of their group, on the training side.

    Only a split that came with the data can have any.
    """

    copies: list[np.ndarray]
    groups: list[np.ndarray]

    @classmethod
    def across(cls, draws: Sequence[Draw], described: DescribedDataset) -> "Leaks":
        def leaked(keys: Sequence[Hashable]) -> list[np.ndarray]:
            found = []
            for draw in draws:
                trained = {keys[image] for image in draw.train.tolist()} - {None}
                found.append(np.array([image for image in draw.test.tolist() if keys[image] in trained], int))
            return found

        if not described.dataset.problems:
            return cls(*[[np.empty(0, int)] * len(draws)] * 2)
        return cls(leaked(described.copy_groups.tolist()), leaked(described.dataset.group_keys()))

    @property
    def counts(self) -> tuple[int, int]:
        return len(np.unique(np.concatenate(self.copies))), len(np.unique(np.concatenate(self.groups)))

    def notes(self) -> list[str]:
        causes = zip(self.counts, ("a copy", "the group"), strict=True)
        return [
            f"the given split flatters the accuracy: {what} of {counted(count, 'test image')} is trained on"
            for count, what in causes
            if count
        ]


def copy_notes(described: DescribedDataset) -> list[str]:
    if not len(described.pairs):
        return []
    involved = np.unique(described.pairs)
    surfaces = len(np.unique(described.copy_groups[involved]))
    notes = [f"{len(involved):,} images show only {counted(surfaces, 'piece')} of surface; such copies share a fold"]
    conflicts, paths, labels = described.conflicts, described.dataset.paths, described.dataset.labels
    for one, other in conflicts[:NAMED_CONFLICTS]:
        notes.append(f"copies have different labels: {paths[one]} ({labels[one]}) and {paths[other]} ({labels[other]})")
    if len(conflicts) > NAMED_CONFLICTS:
        notes.append(f"{len(conflicts):,} pairs of copies have different labels; `json` lists them all")
    return notes
