"""Scores a defect model on a test side."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from texframe.core.errors import BadImages
from texframe.core.wording import counted
from texframe.data.masks import load_truth
from texframe.data.names import natural_key
from texframe.data.sources import Mask, as_masks
from texframe.evaluation.metrics import Roc
from texframe.models.defects.maps import DefectMap
from texframe.models.defects.model import DefectModel, Inspection
from texframe.models.defects.sides import Sides

# Positive floats sort as their bits do, so their leading bits are bins one part in 2,048 wide.
DROPPED_BITS = 12
LEVELS = 2 ** (31 - DROPPED_BITS)


class Tested(NamedTuple):
    """One test image and its verdict."""

    position: int  # in the test side
    label: str
    is_defective: bool
    found: Inspection


class Kind(NamedTuple):
    """The test images of one label. A kind of defect has an AUROC against the good ones."""

    label: str
    is_defect: bool
    images: int
    flagged: int
    image_auroc: float | None


@dataclass
class DefectResult:
    model: DefectModel
    sides: Sides
    tested: list[Tested]
    pixel_roc: Roc | None
    skipped: list[str]
    notes: list[str]

    @property
    def roc(self) -> Roc | None:
        return _roc(self.tested)

    def verdicts(self, *, is_defective: bool) -> list[bool]:
        return [bool(each.found.defective) for each in self.tested if each.is_defective == is_defective]

    def flagged_share(self, *, is_defective: bool) -> float | None:
        verdicts = self.verdicts(is_defective=is_defective)
        return sum(verdicts) / len(verdicts) if verdicts else None

    @property
    def kinds(self) -> list[Kind]:
        """The good labels first."""
        good, kinds = [each for each in self.tested if not each.is_defective], []
        for label in sorted({each.label for each in self.tested}, key=natural_key):
            own = [each for each in self.tested if each.label == label]
            flagged, roc = sum(bool(each.found.defective) for each in own), _roc(good + own)
            kinds.append(Kind(label, own[0].is_defective, len(own), flagged, roc and roc.area))
        return sorted(kinds, key=lambda kind: kind.is_defect)

    def to_dict(self) -> dict[str, Any]:
        good, defective = (self.verdicts(is_defective=side) for side in (False, True))
        return {
            "image_auroc": self.roc and self.roc.area,
            "pixel_auroc": self.pixel_roc and self.pixel_roc.area,
            "threshold": self.model.threshold,
            "false_alarms_asked": self.model.false_alarms,
            "detections": sum(defective),
            "detection_rate": self.flagged_share(is_defective=True),
            "false_alarms": sum(good),
            "false_alarm_rate": self.flagged_share(is_defective=False),
            "kinds": [kind._asdict() for kind in self.kinds],
            "n_train": self.model.n_images,
            "n_held_out": len(self.model.held_out),
            "n_groups": self.model.independent,
            "n_good": len(good),
            "n_defective": len(defective),
            "duplicates": self.sides.copies,
            "group_overlap": self.sides.group_overlap,
            "skipped": self.skipped,
        }


def evaluate_defects(model: DefectModel, sides: Sides, *, skip_bad: bool = False) -> DefectResult:
    """Pixels are scored on the good images, and on the defective ones that have a truth mask."""
    test, tested, errors, notes = sides.test, [], [], []
    truths, masks = as_masks(test.truth, len(test)), as_masks(test.masks, len(test))
    has_truth = any(truth is not None for truth in truths)
    counts, bare = np.zeros(2 * LEVELS, np.int64), 0
    for at, found in enumerate(model.inspections(test.images, masks)):
        if found.map is None:
            errors.append(f"{found.path}: {found.error}")
            continue
        tested.append(Tested(at, str(test.labels[at]), bool(sides.is_defective[at]), found))
        if sides.is_defective[at] and truths[at] is None:
            bare += 1
        elif has_truth:
            _count_pixels(counts, found.map, truths[at], masks[at])
    if errors and not skip_bad:
        raise BadImages(errors, len(test) + len(sides.good.dataset))
    if has_truth and bare:
        notes.append(f"the pixel AUROC leaves out {counted(bare, 'defective image')} without a truth mask")
    if tested and _roc(tested) is None:
        notes.append(f"every test image is {'defective' if tested[0].is_defective else 'good'}, so there is no AUROC")
    sound, flawed = counts.reshape(2, LEVELS)[:, ::-1]
    pixel_roc = Roc.of_counts(sound, flawed) if sound.any() and flawed.any() else None
    return DefectResult(model, sides, tested, pixel_roc, errors, notes)


def _count_pixels(counts: np.ndarray, found: DefectMap, truth: Mask, mask: Mask) -> None:
    """Add an image's pixels to the histograms of the sound and the flawed, which lie end to end."""
    flawed = load_truth(truth, found.grid.image_shape)
    inside = None if mask is None else load_truth(mask, found.grid.image_shape)
    for rows, scores in found.strips():
        bins = (np.abs(scores).view(np.int32) >> DROPPED_BITS) + LEVELS * flawed[rows]
        counts += np.bincount(bins.ravel() if inside is None else bins[inside[rows]], minlength=len(counts))


def _roc(tested: list[Tested]) -> Roc | None:
    is_defective = np.array([each.is_defective for each in tested], bool)
    if is_defective.all() or not is_defective.any():
        return None
    return Roc.of(np.array([each.found.score for each in tested]), is_defective)
