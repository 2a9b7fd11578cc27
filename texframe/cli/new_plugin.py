"""``texframe new-plugin``."""

from pathlib import Path
from typing import Annotated

import typer

from texframe.cli.scaffold import TEMPLATES


def new_plugin(
    name: Annotated[str, typer.Argument(help="The component's name, and the new folder's.", metavar="NAME")],
    kind: Annotated[
        str, typer.Option(help=", ".join(TEMPLATES) + ".", autocompletion=lambda: list(TEMPLATES))
    ] = "operator",
) -> None:
    """Start a plugin: an installable package with one component and its test."""
    from texframe.cli.scaffold.writer import write_plugin

    folder = write_plugin(name, kind, Path())
    steps = [f'pip install -e "./{folder}[test]"', f"pytest {folder}", TEMPLATES[kind].command(name)]
    print(f"Wrote the folder {folder}. To try it:", *steps, sep="\n  ")
