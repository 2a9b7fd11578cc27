"""Refuses a list's labels if they are not meant as so many classes."""

import re
from collections import Counter

from texframe.core.errors import InputError
from texframe.core.wording import counted
from texframe.data.layouts.tables import Table
from texframe.data.names import without_point

NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?", re.IGNORECASE)
MOST_NUMBERED_GRADES = 20  # more fractional values than this are measurements, however often they recur


def check_classes(labels: list[str], table: Table) -> None:
    _refuse_measurements(labels, table)
    _refuse_two_spellings(labels, table)


def _refuse_measurements(labels: list[str], table: Table) -> None:
    """Numbers are measurements if they seldom recur and do not count up as class numbers do, or are many fractions."""
    sizes = Counter(label for label in labels if label.lower() not in ("", "na", "nan", "n/a"))
    if len(sizes) < 5 or not all(map(NUMBER.fullmatch, sizes)):
        return
    values = [float(label.replace(",", ".")) for label in sizes]
    seldom_recur = 2 * len(sizes) > sizes.total()
    if all(value.is_integer() for value in values):
        are_measurements = seldom_recur and max(values) - min(values) >= len(values)
    else:
        are_measurements = seldom_recur or len(sizes) > MOST_NUMBERED_GRADES
    if are_measurements:
        raise InputError(
            f"the labels of {table} look like measurements ({len(sizes):,} different numbers for "
            f"{counted(sizes.total(), 'image')}), and texframe does not do regression; sort them into classes, "
            "or give a regressor the features from texframe.TextureFeatures"
        )


def _refuse_two_spellings(labels: list[str], table: Table) -> None:
    classes = dict.fromkeys(labels)
    for label in classes:
        if (whole := without_point(label)) != label and whole in classes:
            raise InputError(f"{table} has the labels {whole!r} and {label!r}; spell them alike")
