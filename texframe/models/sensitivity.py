"""Moves one class's decision boundary, so that a chosen share of its images is found."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from texframe.core.errors import InputError, unknown
from texframe.models.class_scores import class_leads


class HeldOutLeads(NamedTuple):
    """By how much classes led on held-out training images. A lead is a class's score less the best of the others."""

    classes: np.ndarray  # of each image
    leads: np.ndarray  # of each image's own class
    false_leads: np.ndarray  # for each class, its largest lead on an image of another

    @classmethod
    def of(cls, scores: np.ndarray, y: np.ndarray) -> "HeldOutLeads":
        leads, is_own = class_leads(scores), np.equal.outer(y, range(scores.shape[1]))
        return cls(y, leads[is_own], np.where(is_own, 0, leads).max(axis=0, initial=0))


class Boundary(NamedTuple):
    """An image is given this class where its lead is at least the threshold, and otherwise the best of the others."""

    position: int
    threshold: float

    @classmethod
    def at(cls, sensitivity: Mapping[Any, float], classes: Sequence[Any], held_out: HeldOutLeads | None) -> "Boundary":
        if not isinstance(sensitivity, Mapping) or len(sensitivity) != 1:
            raise InputError("`sensitivity` takes one class, with the share of its images to find")
        ((label, share),) = sensitivity.items()
        names = [*map(str, classes)]
        if str(label) not in names:
            raise unknown("class for `sensitivity`", label, names)
        if not 0 < share < 1:
            raise InputError(f"`sensitivity` is a share between 0 and 1, such as 0.95, not {share}")
        position = names.index(str(label))
        if held_out is None or position not in held_out.classes:
            raise InputError(
                f"`sensitivity` needs held-out scores for {label!r}, which this model lacks; "
                "fit it again, with two or more independent images of each class"
            )
        leads = np.sort(held_out.leads[held_out.classes == position])
        # A new image is as likely to fall into any of the n + 1 gaps between n held-out ones.
        missed = int((1 - share) * (len(leads) + 1) + 1e-9)
        if not missed:
            reached, needed = len(leads) / (len(leads) + 1), np.ceil(share / (1 - share) - 1e-9)
            warnings.warn(
                f"{len(leads)} training images of {label!r} assure a sensitivity of only about {reached:.2f}; "
                f"{share} needs {needed:.0f}",
                stacklevel=2,
            )
        # To raise the bar past the last false alarm would lose images of the class, and gain nothing.
        return cls(position, min(leads[max(missed, 1) - 1], np.nextafter(held_out.false_leads[position], np.inf)))

    def winners(self, scores: np.ndarray) -> np.ndarray:
        others = np.where(np.arange(scores.shape[1]) == self.position, -np.inf, scores)
        is_found = scores[:, self.position] - others.max(axis=1) >= self.threshold
        return np.where(is_found, self.position, others.argmax(axis=1))
