"""Prints docs/components.md, from the built-in components' constructors and docstrings."""

import inspect

import texframe
from texframe.core.parameters import format_value
from texframe.hookspecs import STEPS


def component_page():
    lines = ["# Components", "", "`texframe plugins NAME` shows the same. [Methods](methods.md) has the definitions."]
    for entry in texframe.get_registry().entries():
        if entry.package.startswith("texframe ") and entry.kind in STEPS:
            lines += [
                "",
                f"## {entry.kind.capitalize()} `{entry.name}`",
                "",
                inspect.getdoc(entry.load()).partition("\n")[0],
            ]
            lines += ["", "| Parameter | Default | Values | Meaning |", "|---|---|---|---|"]
            for each in entry.parameters.values():
                cells = [
                    f"`{each.name}`",
                    f"`{format_value(each.default)}`",
                    each.expects,
                    each.help.replace("|", r"\|"),
                ]
                lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(component_page())
