"""Reads labels and groups off file names with a regular expression."""

import re

from texframe.core.errors import InputError
from texframe.data.layouts.listing import File, below_root
from texframe.data.names import clean_label


def match_pattern(
    pattern: str, files: list[File], *, labelled: bool
) -> tuple[dict[File, str] | None, dict[File, str] | None]:
    """Each file's label and group; None for what the pattern has no brackets for.

    The pattern sees the path below the root if it has a slash, or if it fits no file's name. Otherwise it sees the name
    alone, so that ``^`` is the start of the name. If ``labelled``, it must fit every file.
    """
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise InputError(f"`pattern={pattern!r}` is not a regular expression: {error}") from None
    if not expression.groups:
        raise InputError(f"`pattern={pattern!r}` needs brackets around the label, as in '^([^-]+)-'")
    group = expression.groupindex.get("group")
    others = (number for number in range(1, expression.groups + 1) if number != group)
    label = expression.groupindex.get("label") or next(others, None)
    names = [name for _, name in files]
    if "/" in pattern or not any(map(expression.search, names)):
        names = list(map(below_root, files))
    labels, groups = {}, {}
    for file, name in zip(files, names, strict=True):
        match = expression.search(name)
        labels[file] = clean_label(match[label] or "") if match and label else ""
        groups[file] = clean_label(match[group] or "") if match and group else ""
        if labelled and not (labels[file] if label else match):
            raise InputError(f"`pattern={pattern!r}` finds no {'label' if label else 'group'} in {below_root(file)!r}")
    if not any(labels.values()) and not any(groups.values()):
        raise InputError(f"`pattern={pattern!r}` finds nothing in any file, such as {below_root(files[0])!r}")
    return labels if label else None, groups if group else None
