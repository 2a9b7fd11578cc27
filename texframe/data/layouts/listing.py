"""Lists the files below a folder, opening none but the headers of scans."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from texframe.data.reading import listed_suffixes
from texframe.data.series import are_one_series, is_scan_by_content, may_be_scan

CLUTTER_FOLDERS = {"__macosx", "__pycache__", "@eadir", "$recycle.bin"}
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
HIDDEN_PREFIXES = (".", "~$")  # the second marks Excel's lock files

Folder = tuple[str, ...]  # the names that lead to it from the root
File = tuple[Folder, str]


@dataclass
class Listing:
    """The files below a root, in an order that does not depend on the file system."""

    root: Path
    images: list[File] = field(default_factory=list)
    tables: list[File] = field(default_factory=list)
    clutter: list[str] = field(default_factory=list)
    has_series: bool = False  # some of the images are folders of slices

    def __post_init__(self) -> None:
        self._prefix = str(self.root / "_")[:-1]  # spelled as pathlib joins, so that a list's paths compare equal

    def path(self, file: File) -> str:
        return self._prefix + os.sep.join((*file[0], file[1]))  # noqa: PTH118 (far faster than Path)

    def paths(self, files: Iterable[File]) -> list[str]:
        return list(map(self.path, files))


def below_root(file: File) -> str:
    """A file's path below the root, with forward slashes."""
    return "/".join((*file[0], file[1]))


def list_files(root: Path, *, joins_series: bool = True) -> Listing:
    """Unless told otherwise, a subfolder that holds the slices of one scan is listed in their place, as an image."""
    listing, suffixes = Listing(root), listed_suffixes()

    def walk(path: str, folder: Folder, ancestors: frozenset[str]) -> None:
        real = os.path.realpath(path)
        if real in ancestors:  # a link back up the tree
            return
        with os.scandir(path) as scan:
            entries = sorted((entry.name, _is_folder(entry)) for entry in scan)
        start = len(listing.images)
        for name, is_folder in entries:
            lowered = name.lower()
            if name.startswith(HIDDEN_PREFIXES) or lowered in CLUTTER_FOLDERS:
                listing.clutter.append(name)
            elif is_folder:
                walk(f"{path}{os.sep}{name}", (*folder, name), ancestors | {real})
            elif lowered.endswith(suffixes):
                listing.images.append((folder, name))
            elif lowered.endswith(TABLE_SUFFIXES):
                listing.tables.append((folder, name))
            elif is_scan_by_content(f"{path}{os.sep}{name}"):
                listing.images.append((folder, name))
            else:
                listing.clutter.append(name)
        if joins_series and folder:
            _join_series(listing, folder, start)

    walk(str(root), (), frozenset())
    return listing


def _join_series(listing: Listing, folder: Folder, start: int) -> None:
    """``start`` is where the folder's images begin. Others among the slices, such as a preview, are left out."""
    own = [file for file in listing.images[start:] if file[0] == folder]
    slices = [file for file in own if may_be_scan(file[1])]
    if are_one_series(listing.paths(slices)):
        listing.images[start:] = [
            (folder[:-1], folder[-1]),
            *(file for file in listing.images[start:] if file[0] != folder),
        ]
        listing.clutter += [name for _, name in own if not may_be_scan(name)]
        listing.has_series = True


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that leads to itself
        return False


def file_size(path: str) -> int:
    """In bytes; 0 for a broken link."""
    try:
        return os.stat(path).st_size  # noqa: PTH116 (far faster than Path)
    except OSError:
        return 0


def folders_of(files: Iterable[File]) -> list[Folder]:
    """The folders that hold these files, in order."""
    return list(dict.fromkeys(folder for folder, _ in files))


def shared_depth(folders: list[Folder]) -> int:
    """How many leading names all the folders have in common."""
    return len(os.path.commonprefix(folders))  # noqa: RUF071 (compares whole names, since these are tuples)
