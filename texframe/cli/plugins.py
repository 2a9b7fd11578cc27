"""``texframe plugins``."""

import inspect
from typing import Annotated, Any

import typer

from texframe.cli import options as o
from texframe.cli.terminal import note, print_json, show
from texframe.core.discovery import get_registry
from texframe.core.errors import unknown
from texframe.core.parameters import REQUIRED, format_value
from texframe.core.registry import Entry
from texframe.hookspecs import KINDS
from texframe.reports.text import TextTable

FACTS = ("kind", "name", "package", "summary")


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
    if name is None and json:
        print_json([{key: getattr(entry, key) for key in FACTS} for entry in entries])
    elif name is None:
        show(_listing(entries))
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


def _listing(entries: list[Entry]) -> TextTable:
    """The suffixes of one reader share a row."""
    alike: dict[object, list[Entry]] = {}
    for entry in entries:
        alike.setdefault((entry.package, entry.factory) if entry.kind == "reader" else id(entry), []).append(entry)
    rows = [
        [same[0].kind, " ".join(each.name for each in same), same[0].package, same[0].summary]
        for same in alike.values()
    ]
    return TextTable("", [key.capitalize() for key in FACTS], rows)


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
    if entry.kind == "recipe":
        choices = entry.create({}).resolve().specs.items()
        parameters = [{"name": key, "type": "text", "default": spec, "help": o.CHOICES[key]} for key, spec in choices]
    summary = (inspect.getdoc(entry.load()) or "").partition("\n")[0] or entry.summary
    return {
        "name": entry.name,
        "kind": entry.kind,
        "package": entry.package,
        "summary": summary,
        "parameters": parameters,
    }
