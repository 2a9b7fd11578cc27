"""``texframe extract``."""

from pathlib import Path
from typing import Annotated

import typer

from texframe.cli import options as o
from texframe.cli.datasets import announce, read_dataset
from texframe.cli.outputs import check_outputs, check_suffix
from texframe.cli.terminal import note, tell, working
from texframe.core.errors import BadImages
from texframe.runtime.files import whole_file, write_csv


def extract(
    context: typer.Context,
    data: o.Data,
    output: Annotated[Path, o.option(o.OUTPUT, "A .npz or .csv file.", "--output", "-o")],
    operator: Annotated[str | None, o.choice("operator")] = None,
    splitter: Annotated[str, o.choice("splitter")] = "none",
    norm: Annotated[str, o.choice("norm")] = "hellinger",
    colour: Annotated[str, o.choice("colour")] = "grey",
    pattern: o.Pattern = None,
    path_column: o.PathColumn = None,
    label_column: o.LabelColumn = None,
    group: o.Group = None,
    masks: o.Masks = False,
    skip_bad: o.SkipBad = False,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Write the features of images, labelled or not, to a file."""
    import numpy as np

    from texframe.features.extraction import extract_layout, layout_for, names_for

    check_suffix(output, ".npz", ".csv")
    check_outputs(output, inputs=[data])
    dataset = read_dataset(context, data, labelled=False)
    layout = layout_for(dataset.images, operator, splitter, colour, None)
    announce(dataset)
    with working(jobs, scheduler):
        features, errors = extract_layout(dataset.images, dataset.masks, layout, norm)
    if errors and (not skip_bad or len(errors) == len(dataset)):
        raise BadImages(errors.values(), len(dataset))
    if errors:
        tell(f"skipped {error}" for error in errors.values())
        dataset = dataset.subset([image for image in range(len(dataset)) if image not in errors])
    paths, labels, names = dataset.paths, dataset.labels, names_for(layout)
    groups = ["" if group is None else group for group in dataset.group_keys()]
    if output.suffix.lower() == ".npz":
        with whole_file(output) as file:
            np.savez(file, features=features, feature_names=names, paths=paths, labels=labels, groups=groups)
    else:
        has_groups = any(groups)
        numbered = [[part] for part in range(layout.n_parts)] if layout.splitter else [[]]
        rows = (
            [path, label, *[group] * has_groups, *part, *vector.tolist()]
            for path, label, group, vectors in zip(paths, labels, groups, features, strict=True)
            for part, vector in zip(numbered, np.atleast_2d(vectors), strict=True)
        )
        write_csv(output, ["path", "label", *["group"] * has_groups, *["part"] * len(numbered[0]), *names], rows)
    note(f"wrote features of shape {features.shape} to {output}")
