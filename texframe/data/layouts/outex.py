"""Outex test suites, which list their own training and test images."""

import os
from pathlib import Path

import numpy as np

from texframe.core.errors import InputError
from texframe.data.dataset import Dataset, Origin, Split
from texframe.data.layouts.text import read_text
from texframe.data.names import clean_label


def is_suite(root: Path) -> bool:
    return (root / "problems.txt").is_file() and (root / "images").is_dir()


def read_suite(root: Path) -> Dataset:
    label_of: dict[str, str] = {}
    sides: dict[str, list[list[str]]] = {}
    for (problem,) in _rows(root / "problems.txt", "problem"):
        classes = _classes(root / problem / "classes.txt")
        sides[problem] = []
        for listing in (root / problem / "train.txt", root / problem / "test.txt"):
            rows = _rows(listing, "file label")
            for file, number in rows:
                label = classes.get(number.lstrip("0"))
                if label is None:
                    raise InputError(f"{listing}: {file} has the label {number}, which classes.txt does not list")
                if label_of.setdefault(file, label) != label:
                    raise InputError(f"{listing}: {file} is listed as both {label_of[file]} and {label}")
            sides[problem].append([file for file, _ in rows])
    position = {file: index for index, file in enumerate(label_of)}
    problems = {
        problem: Split(*(np.array([position[file] for file in files]) for files in lists))
        for problem, lists in sides.items()
    }
    folder = f"{root / 'images'}{os.sep}"
    lists = [root / problem / name for problem in sides for name in ("classes.txt", "train.txt", "test.txt")]
    origin = Origin("the suite's lists", files=tuple(map(str, [root / "problems.txt", *lists])))
    paths = [folder + file for file in label_of]
    return Dataset(paths, list(label_of.values()), problems=problems, name=str(root), origin=origin)


def _classes(path: Path) -> dict[str, str]:
    rows = _rows(path, "name label cost")
    classes = {number.lstrip("0"): clean_label(name) for name, number, _ in rows}
    if len(set(classes.values())) < len(rows):
        raise InputError(f"{path} lists a name or a label twice")
    return classes


def _rows(path: Path, columns: str) -> list[list[str]]:
    """A count, then that many rows."""
    lines = [(number, line.split()) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    count = " ".join(lines[0][1]) if lines else ""
    if not count.isdecimal() or len(count) > 18:
        raise InputError(f"{path} must start with the number of its rows")
    for number, fields in lines[1:]:
        if len(fields) != len(columns.split()) or "\0" in fields[0]:
            raise InputError(f"{path}, line {number}: expected '{columns}', found {' '.join(fields)[:80]!r}")
    if int(count) != len(lines) - 1 or len(lines) == 1:
        raise InputError(f"{path} announces {count} rows but has {len(lines) - 1}")
    return [fields for _, fields in lines[1:]]
