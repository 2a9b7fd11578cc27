"""Opens the datasets that a command's options name, and says how they were understood."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer

import texframe
from texframe.cli.outputs import protect_inputs
from texframe.cli.terminal import note, tell
from texframe.core.errors import InputError

READING_OPTIONS = ("pattern", "group", "masks", "path_column", "label_column")


def read_dataset(context: typer.Context, path: Path | str | None, *, labelled: bool = True) -> texframe.Dataset:
    """Load it with the command's options. None of its files may be among the command's outputs."""
    options = {name: value for name in READING_OPTIONS if (value := context.params.get(name))}
    if labelled:  # elsewhere, the option is the size of a sliding window
        options["window"] = context.params.get("window")
    dataset = texframe.load_dataset(path, labelled=labelled, **options)
    protect_inputs(context, dataset.files)
    return dataset


def announce(dataset: texframe.Dataset) -> None:
    if len(dataset) > 1:
        for line in dataset.summary():
            title, _, text = line.partition(": ")
            note(text, title)
    tell(dataset.notes)


def gather_images(context: typer.Context, places: list[Path]) -> texframe.Dataset:
    """The images of several files, folders and lists, with the masks and labels that they have."""
    from texframe.data.layouts.listing import TABLE_SUFFIXES

    paths: list[str] = []
    labels: list[Any] = []
    masks: list[Any] = []
    for place in places:
        if place.is_dir() or place.suffix.lower() in TABLE_SUFFIXES:
            dataset = read_dataset(context, place, labelled=False)
            announce(dataset)
        else:
            dataset = texframe.Dataset([str(place)], [""])
        paths += dataset.paths
        labels += dataset.labels
        masks += dataset.masks or [None] * len(dataset)
    return texframe.Dataset(paths, labels, masks=masks)


def with_test_images(
    context: typer.Context, dataset: texframe.Dataset, read: Callable[[typer.Context, Path], texframe.Dataset]
) -> texframe.Dataset:
    """DATA, with the images of --test as its test side if that is given."""
    if (test := context.params.get("test")) is None:
        return dataset
    if dataset.problems:
        raise InputError(f"--test does not apply: {context.params['data']} has its own training and test images")
    return dataset.tested_on(read(context, Path(test)))


def open_study_data(context: typer.Context, protocol: texframe.Protocol, *notes: str) -> texframe.Dataset:
    """DATA as the options narrow or extend it, checked as far as it can be without decoding."""
    data, problem = map(context.params.get, ("data", "problem"))
    dataset = read_dataset(context, data)
    if problem is not None:
        dataset = dataset.only_problem(problem)
    dataset = with_test_images(context, dataset, read_dataset)
    if dataset.regions is None:
        dataset.encoded_labels()
    protocol.check(bool(dataset.problems))
    dataset.notes += notes
    announce(dataset)
    return dataset
