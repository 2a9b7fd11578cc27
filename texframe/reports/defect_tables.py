"""A defect model's results as tables, for the terminal and the page."""

from texframe.core.wording import counted
from texframe.evaluation.defects import DefectResult
from texframe.reports.text import TextTable


def summary(result: DefectResult, operator: str) -> TextTable:
    model = result.model
    held_out = f"{counted(len(model.held_out), 'held-out image')} in {counted(model.independent, 'group')}"
    rows = [
        ["Operator", operator],
        ["Learned from", counted(model.n_images, "good image")],
        ["Threshold", f"{model.threshold:.3f}, for {100 * model.false_alarms:g}% false alarms on {held_out}"],
    ]
    rows += [
        [name, f"{roc.area:.3f}"]
        for name, roc in (("Image AUROC", result.roc), ("Pixel AUROC", result.pixel_roc))
        if roc
    ]
    for name, kind, is_defective in (("Detections", "defective", True), ("False alarms", "good", False)):
        if verdicts := result.verdicts(is_defective=is_defective):
            images = counted(len(verdicts), f"{kind} image")
            rows.append([name, f"{sum(verdicts):,} of {images} ({sum(verdicts) / len(verdicts):.1%})"])
    return TextTable("", [], rows)


def by_kind(result: DefectResult) -> TextTable:
    rows = [
        [label, f"{images:,}", f"{flagged:,}", f"{100 * flagged / images:.1f}", "" if auroc is None else f"{auroc:.3f}"]
        for label, _, images, flagged, auroc in result.kinds
    ]
    return TextTable("By kind", ["Label", "Images", "Flagged", "%", "Image AUROC"], rows, 1)
