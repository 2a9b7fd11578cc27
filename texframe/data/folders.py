"""Datasets whose labels are folder names or parts of file names."""

import os
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from texframe.core.errors import InputError
from texframe.data.dataset import SPLIT_NAMES, Dataset
from texframe.data.reading import image_suffixes

CLUTTER_FOLDERS = {"__macosx", "__pycache__", "@eadir", "$recycle.bin"}


class Listing(NamedTuple):
    images: list[tuple[str, ...]]  # each as its folders below the root, then its name
    clutter: list[str]

    def paths(self, root: Path) -> list[str]:
        return [os.sep.join((str(root), *parts)) for parts in self.images]  # noqa: PTH118 (far faster than Path)

    @property
    def notes(self) -> list[str]:
        if not self.clutter:
            return []
        examples = ", ".join(sorted(set(self.clutter))[:3])
        return [f"passed over {len(self.clutter)} hidden or non-image entries, such as {examples}"]


def list_images(root: Path) -> Listing:
    """Every image below a folder, in an order that does not depend on the file system."""
    listing, suffixes = Listing([], []), image_suffixes()

    def walk(folder: str, below: tuple[str, ...], ancestors: frozenset[str]) -> None:
        real = os.path.realpath(folder)
        if real in ancestors:  # a link back up the tree
            return
        with os.scandir(folder) as scan:
            entries = sorted((entry.name, entry.is_dir()) for entry in scan)
        for name, is_folder in entries:
            if name.startswith(".") or name.lower() in CLUTTER_FOLDERS:
                listing.clutter.append(name)
            elif is_folder:
                walk(f"{folder}{os.sep}{name}", (*below, name), ancestors | {real})
            elif name.lower().endswith(suffixes):
                listing.images.append((*below, name))
            else:
                listing.clutter.append(name)

    walk(str(root), (), frozenset())
    if not listing.images:
        raise InputError(f"{root} holds no images ({', '.join(suffixes)})")
    return listing


def read_folder(root: Path, pattern: str | None) -> Dataset:
    listing = list_images(root)
    images, notes = listing.images, listing.notes
    tops = {parts[0] for parts in images if len(parts) > 1}
    has_sides = bool(tops) and all(top.lower() in SPLIT_NAMES for top in tops)
    if not has_sides and {"train", "test"} <= {SPLIT_NAMES.get(top.lower()) for top in tops}:
        other = min(top for top in tops if top.lower() not in SPLIT_NAMES)
        raise InputError(f"{root} has train and test folders, but also images in {other!r}; move that folder away")
    depth = int(has_sides)
    groups = None
    if pattern is None:
        labels = [parts[depth] if len(parts) > depth + 1 else "" for parts in images]
    else:
        labels, groups = _match_names(pattern, [parts[-1] for parts in images])
    dataset = Dataset(listing.paths(root), list(map(clean_label, labels)), groups, name=str(root), notes=notes)
    if not has_sides:
        return dataset
    if loose := [parts[0] for parts in images if len(parts) == 1]:
        dataset.notes.append(f"passed over {len(loose)} images beside the train and test folders, such as {loose[0]}")
    kept = [position for position, parts in enumerate(images) if len(parts) > 1]
    return dataset.subset(kept).split_by([SPLIT_NAMES[images[position][0].lower()] for position in kept])


def clean_label(label: str) -> str:
    """One spelling for accented letters, which macOS stores decomposed."""
    return unicodedata.normalize("NFC", label)


def _match_names(pattern: str, names: list[str]) -> tuple[list[str], list[str] | None]:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise InputError(f"`pattern={pattern!r}` is not a regular expression: {error}") from None
    label = "label" if "label" in expression.groupindex else 1
    if not expression.groups or expression.groupindex.get("group") == label:
        raise InputError(f"`pattern={pattern!r}` needs brackets around the label, as in '^([^-]+)-'")
    matches = []
    for name in names:
        match = expression.search(name)
        if not match or not match[label]:
            raise InputError(f"`pattern={pattern!r}` finds no label in the file name {name!r}")
        matches.append(match)
    groups = [match["group"] for match in matches] if "group" in expression.groupindex else None
    return [match[label] for match in matches], groups
