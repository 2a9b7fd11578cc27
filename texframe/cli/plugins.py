"""``texframe plugins`` and ``texframe new-plugin``."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from texframe.cli import options as o
from texframe.cli.terminal import note, print_json, show
from texframe.core.discovery import get_registry
from texframe.core.errors import unknown
from texframe.core.parameters import REQUIRED, format_value
from texframe.core.registry import Entry
from texframe.hookspecs import KINDS, STEPS
from texframe.reports.text import TextTable


def plugins(
    name: Annotated[
        str | None,
        typer.Argument(
            help="A component, to show its parameters.", metavar="[NAME]", autocompletion=o.completer(*KINDS)
        ),
    ] = None,
    json: o.Json = False,
) -> None:
    """List the installed components, or explain one."""
    registry = get_registry()
    entries = [entry for entry in registry.entries() if name in (None, entry.name)]
    for error in registry.load_errors:
        note(error, "Problem")
    if name is None:
        rows = [
            {"kind": each.kind, "name": each.name, "package": each.package, "summary": each.summary} for each in entries
        ]
        table = TextTable("", ["Kind", "Name", "Package", "Summary"], [list(row.values()) for row in rows])
        print_json(rows) if json else show(table)
    elif not entries:
        raise unknown("component", name, (entry.name for entry in registry.entries()))
    elif json:
        print_json([_details(entry) for entry in entries])
    else:
        for details in map(_details, entries):
            facts = TextTable(
                "", [], [[key.capitalize(), details[key]] for key in ("name", "kind", "package", "summary")]
            )
            parameters = [list(parameter.values()) for parameter in details["parameters"]]
            show(facts, TextTable("", ["Parameter", "Type", "Default", "Meaning"], parameters))


def _details(entry: Entry) -> dict[str, Any]:
    parameters = [
        {
            "name": each.name,
            "type": each.expects,
            "default": "(required)" if each.default is REQUIRED else format_value(each.default),
            "help": each.help,
        }
        for each in entry.parameters.values()
    ]
    summary = (inspect.getdoc(entry.load()) or "").partition("\n")[0] or entry.summary
    return {
        "name": entry.name,
        "kind": entry.kind,
        "package": entry.package,
        "summary": summary,
        "parameters": parameters,
    }


def new_plugin(
    name: Annotated[str, typer.Argument(help="The component's name, and the new folder's.", metavar="NAME")],
    kind: Annotated[str, typer.Option(help=", ".join(STEPS) + ".", autocompletion=lambda: list(STEPS))] = "operator",
) -> None:
    """Start a plugin: an installable package with one component and its test."""
    from texframe.cli.scaffold.writer import write_plugin

    folder = write_plugin(name, kind, Path())
    steps = [f'pip install -e "./{folder}[test]"', f"pytest {folder}", f"texframe run --{kind} {name}"]
    print(f"Wrote the folder {folder}. To try it:", *steps, sep="\n  ")
