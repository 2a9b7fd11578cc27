"""Reads the side, the class and the group of each folder from the names that lead to it."""

from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from texframe.core.errors import InputError
from texframe.core.wording import option
from texframe.data.layouts.listing import Folder, shared_depth
from texframe.data.names import (
    EXTRA_FOLDERS,
    GROUP_FOLDER,
    PORTION_FOLDER,
    SPLIT_NAMES,
    VERSION_WORDS,
    WRAPPER_WORDS,
    clean_label,
    is_wrapper,
    side_of,
    words_of,
)

PERSON_WORDS = {"patient", "subject", "case"}

Sides = dict[Folder, tuple[str, Folder]]  # each folder's side ("" for none), and its other names


class AmbiguousLayout(InputError):
    """Folder names can be read in more than one way. The message says how to ask for each."""


def sides_of(root: Path, folders: list[Folder], *, labels_known: bool = False) -> Sides:
    """Finds the train, val and test folders, at whatever depth they lie."""
    for depth in range(max(map(len, folders))):
        sides = {folder[depth]: side_of(folder[depth]) for folder in folders if len(folder) > depth}
        if not _are_sides(sides):
            continue
        # Without class folders to find, sides may lie at different depths.
        levels = slice(depth, None if labels_known else depth + 1)
        found = {folder: next(filter(sides.get, folder[levels]), "") for folder in folders}
        placed = {folder: folder.index(name, depth) for folder, name in found.items() if name}
        parents = {folder[:length] for folder in placed for length in range(depth + 1)}
        train, test = (_first_on_side(placed, wanted) for wanted in (["train", "val"], ["test", "val"]))
        if stray := min({folder[: depth + 1] for folder in set(folders) - set(placed) - parents}, default=None):
            raise AmbiguousLayout(
                f"{root} has train and test folders, but also images in {'/'.join(stray)!r}; "
                f"give {root.joinpath(*train)} with {option('test', root.joinpath(*test))}, or move that folder away"
            )
        has_several = len({folder[:depth] for folder in placed}) > 1
        if has_several and not labels_known and any(_has_classes(folder[depth + 1 :]) for folder in placed):
            raise AmbiguousLayout(
                f"several folders of {root} have their own train and test folders; give one of them, such as "
                f"{root.joinpath(*train[:-1])}, or if they are the classes, {_pattern_for(shared_depth(list(placed)))}"
            )
        return {folder: ("", folder) for folder in folders} | {
            folder: (sides[folder[at]], folder[:at] + folder[at + 1 :]) for folder, at in placed.items()
        }
    return {folder: ("", folder) for folder in folders}


def _are_sides(sides: dict[str, str]) -> bool:
    """Whether folders are sides of one split, as seg_train and seg_test are, but not train_car and test_tube."""
    by_other_words: dict[frozenset[str], set[str]] = defaultdict(set)
    for name, side in sides.items():
        if side:
            others = words_of(name) - SPLIT_NAMES.keys() - WRAPPER_WORDS
            by_other_words[frozenset(word for word in others if not word.isdecimal())].add(side)
    is_all_sides = all(sides.values())
    return any(len(found) > 1 and ("train" in found or is_all_sides) for found in by_other_words.values())


def _first_on_side(side_depths: dict[Folder, int], sides: list[str]) -> Folder:
    return next(folder[: at + 1] for side in sides for folder, at in side_depths.items() if side_of(folder[at]) == side)


def _has_classes(names: Folder) -> bool:
    return any(not is_wrapper(name) and not GROUP_FOLDER.fullmatch(name) for name in names)


def _pattern_for(depth: int, wanted: str = "([^/]+)/") -> str:
    return f"`pattern='^{'[^/]+/' * depth}{wanted}'`"


class Place(NamedTuple):
    """A folder's class, and the folders that lead to it from the class's own."""

    label: str = ""
    below: Folder = ()


def places_of(root: Path, sides: Sides) -> dict[Folder, Place]:
    """Each folder's class: on each side, the first name in which folders differ."""
    by_side: dict[str, list[Folder]] = defaultdict(list)
    for side, names in sides.values():
        by_side[side].append(names)
    depths = {side: _class_depth(folders) for side, folders in by_side.items()}
    names_by_side = {
        side: {names[depths[side]] for names in folders if len(names) > depths[side]}
        for side, folders in by_side.items()
    }
    for side, folders in by_side.items():
        # A side may hold one class only, which looks like a wrapper until another side shows it to be a class.
        known = {name for other, names in names_by_side.items() if other != side and len(names) > 1 for name in names}
        if not names_by_side[side] & known:
            shared = max(folders, key=len)[: depths[side] + 1]
            depths[side] = next((at for at, name in enumerate(shared) if name in known), depths[side])
    places = {}
    for folder, (side, names) in sides.items():
        depth = depths[side]
        places[folder] = Place(clean_label(names[depth]), names[depth + 1 :]) if len(names) > depth else Place()
    _check_classes(root, places)
    return places


def _class_depth(folders: list[Folder]) -> int:
    """The depth at which the folders part; if they never do, that of the last name that may be a class."""
    depth = 0
    while len({names[depth] for names in folders if len(names) > depth}) == 1:
        depth += 1
    longest = max(folders, key=len)
    if len(longest) > depth:
        return depth
    return next((at for at in reversed(range(depth)) if _may_be_class_or_group(longest[at])), depth)


def _may_be_class_or_group(name: str, parent: str = "") -> bool:
    return not is_wrapper(name, parent) and name.lower() not in SPLIT_NAMES


def _check_classes(root: Path, places: dict[Folder, Place]) -> None:
    """Refuse "classes" that more likely hold the real ones."""
    inner: dict[str, set[str]] = defaultdict(set)
    homes = {}
    for folder, (label, below) in places.items():
        if names := [name for name in below if not is_wrapper(name, label)]:
            inner[label].add(names[0])
            homes[label] = folder[: len(folder) - len(below)]
    labels = {place.label for place in places.values()} - {""}
    classes = {label for label in labels if label.lower() not in EXTRA_FOLDERS}
    is_in_versions = len(inner) > 1 and all(words_of(label) & VERSION_WORDS for label in classes)
    for label, found in inner.items():
        may_hold_classes = is_wrapper(label) or is_in_versions or classes == {label} != labels
        if may_hold_classes and len(found) > 1 and _has_classes(tuple(found)):
            raise AmbiguousLayout(
                f"{label!r} in {root} may be a class, or hold the classes; give {root.joinpath(*homes[label])}, "
                f"or if it is a class, {_pattern_for(len(homes[label]) - 1)}"
            )
    recurring = [name for name, count in Counter(n for found in inner.values() for n in found).items() if count > 1]
    are_portions = all(GROUP_FOLDER.fullmatch(label) or PORTION_FOLDER.fullmatch(label) for label in inner)
    if are_portions and len(recurring) > 1 and _has_classes(tuple(recurring)):
        label = next(iter(inner))
        depth = len(homes[label]) - 1
        raise AmbiguousLayout(
            f"folders of {root} such as {label!r} look like groups that hold the classes; if so, give "
            f"{_pattern_for(depth, '(?P<group>[^/]+)/(?P<label>[^/]+)/')}, or if they are the classes, "
            f"{_pattern_for(depth)}"
        )


def place_under_label(folder: Folder, label: str) -> Place:
    """For a label that came from elsewhere: the folders below the one that bears its name, if there is one."""
    names = [clean_label(name) for name in folder]
    return Place(label, folder[names.index(label) + 1 :] if label in names else ())


def subfolder_groups(places: Collection[Place]) -> dict[Place, str] | None:
    """The group of each place: a subfolder's name, whatever its class, since one patient may occur in several."""
    subfolders = Counter(label for label, _ in {(label, below[0]) for label, below in places if below})
    candidates = {}
    for place in places:
        # A class's only subfolder may repeat its name, but among several, 1/1 is a group as 1/2 is.
        parent = place.label if subfolders[place.label] == 1 else ""
        candidates[place] = tuple(name for name in place.below if _may_be_class_or_group(name, parent))
    depth = shared_depth([names for names in candidates.values() if names])  # a name that all share is a wrapper too
    groups = {place: clean_label(_group_name(names[depth:])) for place, names in candidates.items()}
    return groups if any(groups.values()) else None


def _group_name(names: Folder) -> str:
    """The outermost folder, which holds the most, unless a person's lies within, as in 40x/patient7."""
    if not names or GROUP_FOLDER.fullmatch(names[0]):
        return next(iter(names), "")
    return next((name for name in names if GROUP_FOLDER.fullmatch(name) and words_of(name) & PERSON_WORDS), names[0])
