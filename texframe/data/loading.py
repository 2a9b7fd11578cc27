"""Recognises how a dataset is stored."""

import os
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

from texframe.core.errors import InputError
from texframe.core.wording import counted, option, plural, some
from texframe.data.dataset import Dataset, check_letter_case
from texframe.data.layouts.columns import ColumnChoice
from texframe.data.layouts.folders import leave_out, read_folder
from texframe.data.layouts.found_masks import SortedFiles, sort_out_masks
from texframe.data.layouts.listing import TABLE_SUFFIXES, Listing, list_files
from texframe.data.layouts.lists import ImageList, form_a_split, read_lists
from texframe.data.layouts.locating import Locator, beside
from texframe.data.layouts.outex import is_suite, read_suite
from texframe.data.layouts.root_lists import RootLists, with_found_masks
from texframe.data.layouts.tables import read_tables
from texframe.data.names import LIST_FOLDERS, is_wrapper
from texframe.data.patients import grouped_by_patient
from texframe.data.reading import image_suffixes, listed_suffixes
from texframe.data.series import is_scan_by_content, is_series
from texframe.data.sources import as_masks
from texframe.data.volumes.regions import FROM_LABEL_VOLUMES, one_sample_a_region
from texframe.runtime.files import FilePath

LIST_SUFFIXES = (*TABLE_SUFFIXES, ".txt")
OTHER_SPREADSHEETS = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers")


def load_dataset(
    path: FilePath | None = None,
    *,
    pattern: str | None = None,
    group: str | None = None,
    masks: bool = False,
    path_column: str | None = None,
    label_column: str | None = None,
    labelled: bool = True,
    window: int | None = None,
) -> Dataset:
    """List a dataset's images, labels and groups. Only label volumes, DICOM headers and a few masks are opened.

    Parameters
    ----------
    path : path, optional
        A folder of class folders, perhaps within ``train``, ``val`` and ``test``; a flat folder; an Outex suite; a list
        in CSV or ``.xlsx``, or a folder with one at its root; or one image. By default, synthetic textures.
    pattern : str, optional
        A regular expression that finds the label in each file name of a folder: in its first brackets, or those named
        ``label``. Brackets named ``group`` give the group. With a slash in it, it sees the path below the folder.
    group : str, optional
        The column that holds the groups, or "none". By default, columns named like patient or slide, or else the
        subfolders of the class folders; and the patient ids of scans.
    masks : bool
        Use the masks that are found near the images. A list's ``mask`` column is always used.
    path_column, label_column : str, optional
        For a list whose columns do not have the usual names.
    labelled : bool
        If False, labels are not needed: every image is listed, with "" where its label is not clear, and measurements
        may stand as labels.
    window : int, optional
        For a list with a ``regions`` column, as for `Dataset`.

    Returns
    -------
    Dataset
        Its `summary` says how the data was understood.
    """
    choice = ColumnChoice(path_column, label_column, group)
    try:
        dataset = _read(None if path is None else Path(path), pattern, choice, masks=masks, labelled=labelled)
        dataset = grouped_by_patient(dataset) if group is None else dataset
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error
    if choice.wants_no_groups:
        dataset = replace(dataset, groups=None, origin=replace(dataset.origin, groups=""))
    dataset = replace(dataset, origin=replace(dataset.origin, groups_are_final=True))
    dataset = one_sample_a_region(_using_found_masks(dataset) if masks else dataset)
    if label_column is not None:
        dataset = _labelled_by_column(dataset, label_column)
    if window is not None:
        if dataset.regions is None:
            raise InputError(f"`window` is for a list with a column of painted regions, which {dataset.name} is not")
        dataset = replace(dataset, window=window)
    return dataset


def _read(path: Path | None, pattern: str | None, choice: ColumnChoice, *, masks: bool, labelled: bool) -> Dataset:
    if path is None:
        from texframe.data.synthetic import synthetic_dataset

        return _without_columns(synthetic_dataset(), choice)
    if path.is_dir():
        if pattern is None and is_suite(path):
            return _without_columns(read_suite(path), choice)
        dataset = _read_folder(path, pattern, choice, labelled=labelled)
    else:
        dataset = _read_file(path, pattern, choice, labelled=labelled)
        if masks and dataset.masks is None:
            dataset = with_found_masks(dataset, sort_out_masks(list_files(_folder_around(dataset.paths))))
    if labelled:
        check_letter_case(dataset.labels, dataset.name)
    return dataset


def _read_folder(root: Path, pattern: str | None, choice: ColumnChoice, *, labelled: bool) -> Dataset:
    listing = list_files(root)
    if listing.has_series and _lists_slices(listing, choice):
        listing = list_files(root, joins_series=False)
    elif not listing.tables and pattern is None and not any(folder for folder, _ in listing.images) and is_series(root):
        return _without_columns(Dataset([str(root)], [""], name=str(root)), choice)
    if not listing.images:
        advice = f"; to read a list, give its path, as in {listing.path(listing.tables[0])}" if listing.tables else ""
        raise InputError(f"{root} holds no images ({', '.join(image_suffixes())}){advice}")
    if pattern is not None and choice.label is not None:
        raise InputError("give `pattern` or `label_column`, not both")
    files = sort_out_masks(listing)
    by_folders = cache(lambda: read_folder(files, pattern, labelled=labelled))
    lists = RootLists(files, choice)
    dataset = lists.read(by_folders, labelled=labelled) if pattern is None else lists.add_groups(by_folders())
    origin = leave_out(dataset.origin, files, files.stray_masks, "without an image", "mask")
    used = set(dataset.origin.files)
    if tables := [file[1] for file in listing.tables if listing.path(file) not in used]:
        origin = origin.leaving_out(some(tables), (str(each.table.path) for each in lists.lists))
    if listing.clutter:
        examples = some(sorted(set(listing.clutter)))
        origin = origin.leaving_out(f"{counted(len(listing.clutter), 'hidden or other file')} ({examples})")
    return replace(dataset, origin=origin)


def _lists_slices(listing: Listing, choice: ColumnChoice) -> bool:
    """Whether a list at the root names single slices, which are then 2-D images."""
    for each in RootLists(SortedFiles(listing, listing.images), choice).lists:
        for _, cells in islice(each.table.rows(), 1):
            path = Path(beside(each.table.path.parent, cells[each.columns.path]))
            if path.is_file() and is_series(path.parent):
                return True
    return False


def _read_file(path: Path, pattern: str | None, choice: ColumnChoice, *, labelled: bool) -> Dataset:
    path.lstat()  # raises if there is no such file
    if pattern is not None:
        raise InputError(f"`pattern` labels the files of a folder, but {path} is a file")
    if path.suffix.lower() in LIST_SUFFIXES:
        return _read_list(path, choice, labelled=labelled)
    if path.name.lower().endswith(listed_suffixes()) or is_scan_by_content(str(path)):
        return _without_columns(Dataset([str(path)], [""], name=str(path)), choice)
    if path.suffix.lower() in OTHER_SPREADSHEETS:
        raise InputError(f"{path} is in a format that texframe does not read; save it as .xlsx or CSV")
    raise InputError(f"{path} is not a folder, a list in CSV or .xlsx, or an image")


def _read_list(path: Path, choice: ColumnChoice, *, labelled: bool) -> Dataset:
    """Of a workbook, the sheet that lists images, or those that form a split."""
    tables = read_tables(path, choice.header_score)
    if not tables:
        raise choice.missing_header(path)
    if len(tables) > 1:
        tables = [table for table in tables if choice.is_met_by(table.header)] or tables
    every = [ImageList(table, choice.columns_of(table)) for table in tables]
    lists = every
    if len(lists) > 1 and (labelled or not form_a_split(lists)):
        lists = [each for each in lists if each.has_labels] or lists
    if len(lists) > 1 and not form_a_split(lists):
        raise InputError(
            f"{path} lists images on several sheets ({some([each.table.sheet for each in lists])}); "
            "hide all but one, or name them train, val and test"
        )
    dataset = read_lists(lists, Locator(lambda: _files_near(path)), choice, labelled=labelled)
    if sheets := [each.table.sheet for each in every if each not in lists]:
        return replace(dataset, origin=dataset.origin.leaving_out(f"the {plural('sheet', len(sheets))} {some(sheets)}"))
    return dataset


def _files_near(path: Path) -> SortedFiles:
    """The images in and below a list's folder; for a list in a folder of lists, those of the folder above."""
    listing = list_files(path.parent)
    if not listing.images and path.parent.name.lower() in LIST_FOLDERS:
        listing = list_files(path.parent.parent)
    return sort_out_masks(listing)


def _folder_around(paths: list[str]) -> Path:
    """The folder that holds all the images, or the one above their ``images`` folder, where masks would lie."""
    folder = Path(os.path.commonpath({os.path.abspath(Path(path).parent) for path in paths}))  # noqa: PTH100 (no links)
    return folder.parent if is_wrapper(folder.name) else folder


def _without_columns(dataset: Dataset, choice: ColumnChoice) -> Dataset:
    if choice.named:
        first = option(*next(iter(choice.named.items())))
        raise InputError(f"{first} names a column, but {dataset.name} has no list")
    return dataset


def _labelled_by_column(dataset: Dataset, column: str) -> Dataset:
    """Regions must not overrule a label column that the user has named."""
    if dataset.origin.labels == FROM_LABEL_VOLUMES:
        raise InputError(
            f"{option('label_column', column)} does not apply: the regions of {dataset.name} have several values, "
            "which are the classes; to describe them together, name their column mask"
        )
    if dataset.regions is None:
        return dataset
    return replace(dataset, regions=None, origin=dataset.origin.leaving_out("the painted regions"))


def _using_found_masks(dataset: Dataset) -> Dataset:
    if dataset.masks is not None:
        return dataset
    found = as_masks(dataset.found_masks, len(dataset))
    bare = [path for path, mask in zip(dataset.paths, found, strict=True) if mask is None]
    if len(bare) == len(dataset):
        raise InputError(
            f"`masks` finds no masks for {dataset.name}; put each beside its image, as x_mask.png, in a parallel "
            "folder named masks, or in a list's mask column"
        )
    if bare:
        raise InputError(
            f"`masks` finds no mask for {len(bare):,} of {len(dataset):,} images, such as {bare[0]}; "
            "a list's mask column may leave some empty"
        )
    return replace(dataset, masks=found)
