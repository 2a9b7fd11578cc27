"""Recognises how a dataset is stored."""

from pathlib import Path

from texframe.core.errors import InputError
from texframe.data.csv_list import read_list
from texframe.data.dataset import Dataset
from texframe.data.folders import read_folder
from texframe.data.outex import is_suite, read_suite
from texframe.data.reading import image_suffixes
from texframe.runtime.files import FOLDER_LIST, FilePath

LIST_SUFFIXES = (".csv", ".tsv", ".txt")


def load_dataset(path: FilePath | None = None, *, pattern: str | None = None) -> Dataset:
    """List a dataset's images and labels, without opening the images.

    Parameters
    ----------
    path : path, optional
        A folder of class folders, perhaps within ``train``, ``val`` and ``test``; a flat folder; an Outex suite; a CSV
        list, or a folder whose only labels are in its ``labels.csv``;
        or one image. By default, the built-in synthetic textures.
    pattern : str, optional
        A regular expression that finds the label in each file name of a folder: in its first brackets, or those named
        ``label``. Brackets named ``group`` give the group.

    Returns
    -------
    Dataset
    """
    if path is None:
        from texframe.data.synthetic import synthetic_dataset

        return synthetic_dataset()
    root = Path(path)
    try:
        if root.is_dir():
            return read_suite(root) if pattern is None and is_suite(root) else _folder(root, pattern)
        root.stat()
        if pattern is not None:
            raise InputError(f"`pattern` labels the files of a folder, but {root} is a file")
        if root.suffix.lower() in LIST_SUFFIXES:
            return read_list(root)
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error
    if root.name.lower().endswith(image_suffixes()):
        return Dataset([str(root)], [""], name=str(root))
    raise InputError(f"{root} is not a folder, a CSV list or an image")


def _folder(root: Path, pattern: str | None) -> Dataset:
    dataset = read_folder(root, pattern)
    if pattern is None and len(set(dataset.labels)) < 2 and (root / FOLDER_LIST).is_file():
        return read_list(root / FOLDER_LIST)
    return dataset
