"""Names the files that commands write, and checks them before the work."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count, product
from pathlib import Path

import typer

from texframe.core.errors import InputError
from texframe.runtime.files import FOLDER_LIST, check_writable

OUTPUT_OPTIONS = ("output", "report", "save", "predictions")


def check_outputs(*outputs: Path | None, inputs: Sequence[Path | str | None] = ()) -> None:
    """Each output must be writable, and must be neither an input nor another output."""
    taken = {Path(path).resolve() for path in inputs if path}
    taken |= {folder / FOLDER_LIST for folder in taken}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path} would overwrite another file of this command; choose another name")
        taken.add(path.resolve())
        check_writable(path)


def protect_inputs(context: typer.Context, inputs: Callable[[], Iterable[str]]) -> None:
    """Refuse an output that is one of a dataset's files under any name. They are listed only if an output exists."""
    outputs = [Path(given) for name in OUTPUT_OPTIONS if (given := context.params.get(name))]
    for name, pattern in (("figures", "*.png"), ("maps", "**/*.png")):
        outputs += Path(folder).glob(pattern) if (folder := context.params.get(name)) else ()
    existing = {_identity(path): path for path in outputs if path.is_file()}
    for file in inputs() if existing else ():
        if output := existing.get(_identity(file)):
            raise InputError(
                f"{output} is a file of the dataset, which this command would overwrite; choose another place"
            )


def _identity(path: Path | str) -> object:
    """The same through links and in any letter case."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(os.path.realpath(path))


def stems_in(folders: Sequence[Path | None], paths: Sequence[Path], places: Sequence[Path]) -> list[str]:
    """What each image's outputs are called in these folders: its own name, in the subfolders that tell images apart.

    Namesakes keep their suffix and, if that is not enough, get a number. ``places`` are the command's inputs.
    """
    for out, place in product(filter(None, folders), filter(Path.is_dir, places)):
        if out.resolve().is_relative_to(place.resolve()):
            raise InputError(f"{out} lies within {place}, where maps would be taken for images; choose another folder")
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (links keep their names)
    root = os.path.commonpath({path.parent for path in whole})
    names = [path.relative_to(root) for path in whole]
    uses, stems = Counter(str(name.with_suffix("")).casefold() for name in names), dict[str, str]()
    for name in names:
        stem = str(name if uses[str(name.with_suffix("")).casefold()] > 1 else name.with_suffix(""))
        free = next(each for each in chain([stem], (f"{stem}-{n}" for n in count(2))) if each.casefold() not in stems)
        stems[free.casefold()] = free
    return list(stems.values())


def check_suffix(path: Path | None, *suffixes: str) -> None:
    if path and path.suffix.lower() not in suffixes:
        raise InputError(f"the name of {path} must end in {' or '.join(suffixes)}")
