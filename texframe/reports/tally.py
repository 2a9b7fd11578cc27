"""Scores a stream of predictions against the labels that came with the images."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from texframe.core.wording import counted, some


class Tally:
    """Labels are compared as text, since a file gives 3 as "3"."""

    def __init__(self, classes: Sequence[Any]) -> None:
        self.classes = {str(label) for label in classes}
        self.pairs = Counter[tuple[str, str | None]]()  # the true and the predicted label, None for unknown

    def knows_any(self, labels: Iterable[Any]) -> bool:
        """If not, they are most likely no labels, but folders such as ``monday``."""
        return not self.classes.isdisjoint(map(str, labels))

    def add(self, truth: Any, predicted: Any) -> None:
        if truth != "":
            self.pairs[str(truth), None if predicted is None else str(predicted)] += 1

    def lines(self, sought: str | None) -> Iterator[tuple[str, str]]:
        """Titles and texts: the accuracy and, for the class that is ``sought``, what was found of it."""
        sizes, unknown = Counter[str](), Counter[str]()
        for (truth, predicted), count in self.pairs.items():
            sizes[truth] += count
            unknown[truth] += count * (predicted is None)
        known = [label for label in sizes if label in self.classes]
        if total := sum(sizes[label] for label in known):
            right = sum(self.pairs[label, label] for label in known)
            balanced = sum(self.pairs[label, label] / sizes[label] for label in known) / len(known)
            rejected = sum(unknown[label] for label in known)
            remark = f"; {rejected:,} marked unknown count as wrong" * bool(rejected)
            yield (
                "Accuracy",
                f"{right / total:.2%} of {counted(total, 'labelled image')}, balanced {balanced:.2%}{remark}",
            )
        if sought in known:
            others = total - sizes[sought]
            alarms = sum(self.pairs[label, sought] for label in known if label != sought)
            specificity = f"; specificity {1 - alarms / others:.2%}" if others else ""
            yield "Sensitivity", f"{self.pairs[sought, sought] / sizes[sought]:.2%} for {sought}{specificity}"
        if foreign := [label for label in sizes if label not in self.classes]:
            images, rejected = (sum(counts[label] for label in foreign) for counts in (sizes, unknown))
            remark = f"; {rejected:,} are marked unknown" * bool(rejected)
            yield "Not scored", f"{counted(images, 'image')} of classes that the model lacks ({some(foreign)}){remark}"
