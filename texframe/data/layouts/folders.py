"""Datasets whose labels are folder names or parts of file names."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from texframe.core.wording import counted, some
from texframe.data.dataset import Dataset, Origin
from texframe.data.layouts.folder_roles import (
    AmbiguousLayout,
    Place,
    Sides,
    place_under_label,
    places_of,
    sides_of,
    subfolder_groups,
)
from texframe.data.layouts.found_masks import SortedFiles
from texframe.data.layouts.listing import File, Folder, below_root, file_size, folders_of, shared_depth
from texframe.data.layouts.patterns import match_pattern
from texframe.data.names import GROUP_FOLDER

FROM_PATTERN, FROM_FOLDERS = "the pattern", "the folder names"


def read_folder(files: SortedFiles, pattern: str | None, *, labelled: bool) -> Dataset:
    """Unless ``labelled``, images without a label are kept, and an ambiguous layout gives no labels."""
    labels, groups = (None, None) if pattern is None else match_pattern(pattern, files.images, labelled=labelled)
    origin = Origin(FROM_FOLDERS if labels is None else FROM_PATTERN)
    try:
        left_out, sides, places = _read_layout(files, labels_known=labels is not None)
    except AmbiguousLayout:
        if labelled:
            raise
        sides = {folder: ("", folder) for folder in folders_of(files.images)}
        left_out, places = {}, dict.fromkeys(sides, Place())
    images = _without(files.images, left_out.values())
    if labelled:
        for reason, unused in _unused_folders(images, sides, places).items():
            left_out[reason] = [image for image in images if image[0] in unused]
        images = _without(images, left_out.values())
    for reason, left in left_out.items():
        origin = leave_out(origin, files, left, reason)
    if labels is None:
        image_places = [places[folder] for folder, _ in images]
    else:
        place_of = cache(place_under_label)
        image_places = [place_of(sides[image[0]][1], labels[image]) for image in images]
    image_groups, source = _groups(images, image_places, groups, labels_known=labels is not None)
    wrappers = next((folder[: -1 - len(place.below)] for folder, place in places.items() if place.label), ())
    dataset = Dataset(
        files.listing.paths(images),
        [place.label for place in image_places],
        image_groups,
        name=str(files.listing.root),
        found_masks=[files.mask_of(image) for image in images] if files.masks else None,
        origin=replace(origin, groups=source, wrappers=wrappers),
    )
    return dataset.split_by([sides[folder][0] for folder, _ in images])


def _read_layout(files: SortedFiles, *, labels_known: bool) -> tuple[dict[str, list[File]], Sides, dict[Folder, Place]]:
    """The images that are copies, each folder's side, and unless ``labels_known``, its class."""
    root, copies = files.listing.root, _inner_copy(files, labels_known=labels_known)
    sides = sides_of(root, folders_of(_without(files.images, [copies])), labels_known=labels_known)
    return {"in a second copy of the folder": copies}, sides, {} if labels_known else places_of(root, sides)


def _groups(
    images: list[File], places: list[Place], matched: dict[File, str] | None, *, labels_known: bool
) -> tuple[list[str] | None, str]:
    """Each image's group, and where they came from."""
    if matched is not None:
        return [matched[image] for image in images], FROM_PATTERN
    if by_place := subfolder_groups(set(places)):
        return [by_place[place] for place in places], "the subfolders"
    if labels_known:  # folders such as patient7, around files whose names hold their labels
        names = {folder: next(filter(GROUP_FOLDER.fullmatch, folder), "") for folder in folders_of(images)}
        groups = set(names.values()) - {""}
        if len(groups) > 1 and groups.isdisjoint(place.label for place in places):
            return [names[folder] for folder, _ in images], "the folder names"
    return None, ""


def leave_out(origin: Origin, files: SortedFiles, left: list[File], reason: str, noun: str = "image") -> Origin:
    if not left:
        return origin
    examples = some([below_root(file) for file in left[:2]], 1)
    return origin.leaving_out(f"{counted(len(left), noun)} {reason} ({examples})", files.listing.paths(left))


def _without(images: list[File], left_out: Iterable[list[File]]) -> list[File]:
    gone = {image for left in left_out for image in left}
    return [image for image in images if image not in gone] if gone else images


def _inner_copy(files: SortedFiles, *, labels_known: bool) -> list[File]:
    """The images of a subfolder that repeats the rest of its parent, as archives on Kaggle often have."""
    folders = folders_of(files.images)
    depth = shared_depth(folders)
    tops = Counter(folder[depth] for folder in folders if len(folder) > depth + 1)
    if not tops:
        return []
    home = (*folders[0][:depth], tops.most_common(1)[0][0])
    inner = {folder[depth + 1 :] for folder in folders if folder[: depth + 1] == home} - {()}
    if len(inner) < 2 or inner != {folder[depth:] for folder in folders if folder[: depth + 1] != home} - {()}:
        return []
    copies = [image for image in files.images if image[0][: depth + 1] == home]
    path, present = files.listing.path, set(files.images)
    originals = [(home[:-1] + folder[depth + 1 :], name) for folder, name in copies]
    pairs = zip(copies, originals, strict=True)
    if all(original in present and file_size(path(original)) == file_size(path(copy)) for copy, original in pairs):
        return copies
    if labels_known:
        return []
    root = files.listing.root
    raise AmbiguousLayout(
        f"{root.joinpath(*home)} repeats the folders beside it, but with other images; give that folder alone, "
        f"or take the images of both, labelled by the folder that holds them, with `pattern='([^/]+)/[^/]+$'`"
    )


def _unused_folders(images: list[File], sides: Sides, places: dict[Folder, Place]) -> dict[str, set[Folder]]:
    """The folders whose images can neither train nor test, by the reason. ``places`` is empty under a pattern."""
    unused = {}
    if any(side for side, _ in sides.values()):
        unused["beside the train and test folders"] = {folder for folder, (side, _) in sides.items() if not side}
        if places:
            with_labels = {side for folder, (side, _) in sides.items() if places[folder].label}
            bare = {folder for folder, (side, _) in sides.items() if side and side not in with_labels}
            unused["without labels"] = bare if "train" in with_labels else set()
    elif places:
        # Images beside the class folders may have been forgotten there, but those further up are previews.
        class_depths = {len(folder) - len(places[folder].below) for folder in sides if places[folder].label}
        above = {folder for folder in sides if len(folder) + 1 < min(class_depths, default=0)}
        if above and 2 * sum(folder in above for folder, _ in images) < len(images):
            unused["outside the folder that holds the classes"] = above
    return {reason: folders for reason, folders in unused.items() if folders}
