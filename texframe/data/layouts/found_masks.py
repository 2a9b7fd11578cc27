"""Tells masks from images, by name and content together.

Names propose pairs: ``x_mask.png`` or ``x.png`` beside ``x.jpg``, and ``masks/x.png`` for ``images/x.png``. A few files
of each kind are then opened, to see whether they look like masks. Where names propose nothing, no file is opened.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from texframe.data.layouts.listing import File, Folder, Listing, file_size, folders_of
from texframe.data.layouts.mask_content import LOSSY_SUFFIXES, is_mask_of, looks_like_mask, same_picture
from texframe.data.names import is_wrapper, side_of, stem_of, words_of
from texframe.data.series import spread_positions
from texframe.data.sources import Mask, MaskFiles

MASK_WORD = "masks?|labels?|gt|ground[-_ ]?truths?|seg|segmentations?|annotations?"
MASK_NAME = re.compile(rf"(?P<stem>.+?)[-_. ](?P<word>{MASK_WORD})(?:[-_ ]?\d+)?", re.IGNORECASE)
MASK_NAME_FIRST = re.compile(rf"(?P<word>{MASK_WORD})[-_ ](?P<stem>.+)", re.IGNORECASE)
BARE_NAME = re.compile(MASK_WORD, re.IGNORECASE)
MASK_FOLDER = re.compile(rf"(?:.*[-_ ])?(?:{MASK_WORD})(?:[-_ ].*|Tr|Ts)?", re.IGNORECASE)
MASK_HINT = re.compile("mask|label|gt|truth|seg|annotation")  # a quick test before the exact ones
MOST_SIDES = 3  # more images of one name than this cannot be told apart by their sides

Pair = tuple[File, File | None]  # what may be a mask, and its image


@dataclass
class SortedFiles:
    """A listing's image files, sorted into images and masks."""

    listing: Listing
    images: list[File]
    masks: dict[File, list[File]] = field(default_factory=dict)
    stray_masks: list[File] = field(default_factory=list)  # their image is missing, or cannot be told

    def mask_of(self, image: File) -> Mask:
        paths = self.listing.paths(self.masks.get(image, ()))
        return MaskFiles(tuple(paths)) if len(paths) > 1 else paths[0] if paths else None

    def take_masks(self, pairs: list[Pair]) -> None:
        for mask, image in pairs:
            (self.masks.setdefault(image, []) if image else self.stray_masks).append(mask)
        if pairs:
            taken = {mask for mask, _ in pairs}
            self.images = [file for file in self.images if file not in taken]


def sort_out_masks(listing: Listing) -> SortedFiles:
    files = SortedFiles(listing, listing.images)
    for find in (_in_mask_folders, _named_as_masks, _of_a_case, _under_the_same_name):
        files.take_masks(list(find(listing, files.images)))
    return files


def _in_mask_folders(listing: Listing, files: list[File]) -> Iterator[Pair]:
    """Masks in folders such as ``masks`` and ``ground_truth``. Each such folder name is judged as a whole."""
    depths = {
        folder: depth
        for folder in folders_of(files)
        for depth, name in enumerate(folder)
        if MASK_FOLDER.fullmatch(name)
    }
    if not depths:
        return
    candidates: dict[tuple[int, str], list[File]] = defaultdict(list)
    for file in files:
        if (depth := depths.get(file[0])) is not None:
            candidates[depth, file[0][depth]].append(file)
    # A class such as ``no_mask`` also holds images, so only what looks like masks is barred from being one.
    kinds = {kind: masks for kind, masks in candidates.items() if _mostly_masks(listing, masks) is not False}
    barred = {mask for masks in kinds.values() for mask in masks}
    partners = _Partners([file for file in files if file not in barred])
    for (depth, _), masks in kinds.items():
        is_beside_images = any((depth, folder[:depth]) in partners.parents_of_images for folder in folders_of(masks))
        namesakes = [image for mask in masks for image in partners.namesakes(mask, depth)[:1]]
        # Among classes of black-and-white textures, one may be called "labels".
        if is_beside_images or (
            namesakes and _mostly_masks(listing, namesakes) is False and _mostly_masks(listing, masks)
        ):
            yield from ((mask, partners.of(mask, depth)) for mask in masks)


def _holds_any_images(name: str) -> bool:
    """Whether a folder is named for holding images, as ``imagesTr`` and ``train`` are, and not for a class."""
    return bool(side_of(name)) or any(map(is_wrapper, words_of(name)))


class _Partners:
    """Finds the image of a mask in a parallel folder: the one of its name whose folders agree with the mask's."""

    def __init__(self, images: list[File]) -> None:
        self.images, self.folders = images, folders_of(images)
        self.indexes: dict[tuple[int, int], dict[tuple[Folder, Folder, str], list[File]]] = {}
        self.parents_of_images = {
            (depth, folder[:depth])
            for folder in self.folders
            for depth, name in enumerate(folder)
            if _holds_any_images(name)
        }

    def namesakes(self, mask: File, depth: int) -> list[File]:
        """The images of a mask's name, anywhere beside the mask folder that lies at ``depth``."""
        return self._named_like(mask, mask[0][:depth], ())

    def of(self, mask: File, depth: int) -> File | None:
        above, name, below = mask[0][:depth], mask[0][depth], _without_wrappers(mask[0][depth + 1 :])
        sibling = _mask_name(name)  # oak_masks is for oak
        found = self._named_like(mask, (*above, sibling["stem"]), below) if sibling else []
        found = found or self._named_like(mask, above, below)
        if not found and len(namesakes := self.namesakes(mask, depth)) == 1:  # only the masks are sorted into folders
            found = [image for image in namesakes if all(map(_holds_any_images, image[0][depth:]))]
        if 1 < len(found) <= MOST_SIDES:
            # MVTec AD numbers both sides from 000, and has masks for the test side only.
            side = side_of(name) or "test"
            found = [image for image in found if side in map(side_of, image[0][depth:])]
        return found[0] if len(found) == 1 else None

    def _named_like(self, mask: File, above: Folder, below: Folder) -> list[File]:
        """The images of a mask's name whose folders begin with ``above`` and end with ``below``."""
        index, stem = self._index(len(above), len(below)), stem_of(mask[1])
        named = _mask_name(stem)
        return index.get((above, below, stem)) or index.get((above, below, named["stem"] if named else stem), [])

    def _index(self, depth: int, length: int) -> dict[tuple[Folder, Folder, str], list[File]]:
        """The images by their first ``depth`` folders, their last ``length`` folders and their stem."""
        if (depth, length) not in self.indexes:
            index = self.indexes[depth, length] = defaultdict(list)
            tails = {folder: _without_wrappers(folder[depth:])[-length:] if length else () for folder in self.folders}
            for folder, name in self.images:
                index[folder[:depth], tails[folder], stem_of(name)].append((folder, name))
        return self.indexes[depth, length]


def _without_wrappers(folder: Folder) -> Folder:
    return tuple(name for name in folder if not is_wrapper(name))


def _named_as_masks(listing: Listing, files: list[File]) -> Iterator[Pair]:
    """Masks such as ``x_mask.png``, ``x_mask_1.png`` and ``x_label.bmp``, beside their images."""
    named = _mask_names(files)
    if not named:
        return
    by_stem = {(file[0], stem_of(file[1])): file for file in files}
    kinds: dict[str, list[Pair]] = defaultdict(list)
    for file, match in named.items():
        image = by_stem.get((file[0], match["stem"]))
        if not image and match.re is MASK_NAME:  # x_image.png and x_mask.png
            stems = (f"{match['stem']}{match.string[match.end('stem')]}{word}" for word in ("image", "img"))
            image = next(filter(None, (by_stem.get((file[0], stem)) for stem in stems)), None)
        kinds[match["word"].lower()].append((file, image))
    for pairs in kinds.values():
        if any(image for _, image in pairs):
            # A file that cannot be read is taken at its name, and fails when it is used as a mask.
            yield from _confirmed(listing, pairs, lambda mask, _: looks_like_mask(listing.path(mask)) is not False)


def _of_a_case(listing: Listing, files: list[File]) -> Iterator[Pair]:
    """One mask for a case's images: ``x_seg`` for ``x_t1`` and ``x_t2``, or a bare ``mask`` for its whole folder."""
    cases = {file: match["stem"] for file, match in _mask_names(files).items() if match.re is MASK_NAME}
    cases |= {file: "" for file in files if MASK_HINT.match(file[1].lower()) and BARE_NAME.fullmatch(stem_of(file[1]))}
    if not cases:
        return
    images: dict[tuple[Folder, str], list[File]] = defaultdict(list)
    for folder, name in (file for file in files if file not in cases):
        for length in {0, *(separator.start() for separator in re.finditer("[-_. ]", stem_of(name)))}:
            images[folder, name[:length]].append((folder, name))
    own = {mask: images[mask[0], case] for mask, case in cases.items()}
    pairs: list[Pair] = [(mask, found[0]) for mask, found in own.items() if found]

    def is_mask(mask: File, image: File | None) -> bool:
        return bool(image and is_mask_of(listing.path(mask), listing.path(image)))

    for mask, _ in _confirmed(listing, pairs, is_mask) if pairs else ():
        yield from ((mask, image) for image in own[mask])


def _mask_names(files: list[File]) -> dict[File, re.Match[str]]:
    hinted = (file for file in files if MASK_HINT.search(file[1].lower()))
    return {file: match for file in hinted if (match := _mask_name(stem_of(file[1])))}


def _mask_name(stem: str) -> re.Match[str] | None:
    return MASK_NAME.fullmatch(stem) or MASK_NAME_FIRST.fullmatch(stem)


def _under_the_same_name(listing: Listing, files: list[File]) -> Iterator[Pair]:
    """Masks such as ``x.png`` beside ``x.jpg``."""
    if len({name[-4:] for _, name in files}) < 2:
        return
    first: dict[File, File] = {}
    kinds: dict[tuple[str, str], list[Pair]] = defaultdict(list)
    for file in files:
        stem = stem_of(file[1])
        if (other := first.setdefault((file[0], stem), file)) is not file:
            for mask, image in ((file, other), (other, file)):
                if not mask[1].lower().endswith(LOSSY_SUFFIXES):
                    kinds[mask[1][len(stem) :].lower(), image[1][len(stem) :].lower()].append((mask, image))

    def is_mask(mask: File, image: File | None) -> bool:
        path = listing.path(mask)
        return bool(image and looks_like_mask(path) and not same_picture(path, listing.path(image)))

    found = [pair for pairs in kinds.values() for pair in _confirmed(listing, pairs, is_mask)]
    masks = {mask for mask, _ in found}
    yield from ((mask, image) for mask, image in found if image not in masks)


def _confirmed(listing: Listing, pairs: list[Pair], is_mask: Callable[[File, File | None], bool]) -> list[Pair]:
    """The pairs that do hold a mask. Where the probes agree they speak for all; otherwise each file is opened."""
    verdicts = {is_mask(*pairs[at]) for at in _probes(listing, [mask for mask, _ in pairs])}
    if len(verdicts) == 1:
        return pairs if verdicts.pop() else []
    return [pair for pair in pairs if is_mask(*pair)]


def _mostly_masks(listing: Listing, files: list[File]) -> bool | None:
    """Whether nearly all probes look like masks; None if none can be read."""
    verdicts = [looks_like_mask(listing.path(files[at])) for at in _probes(listing, files)]
    return verdicts.count(True) > 4 * verdicts.count(False) if set(verdicts) != {None} else None


def _probes(listing: Listing, files: list[File]) -> list[int]:
    """Positions from the smallest file to the largest, since a photograph among masks is far larger than they are."""
    by_size = np.argsort([file_size(path) for path in listing.paths(files)], kind="stable")
    return by_size[spread_positions(len(files))].tolist()
