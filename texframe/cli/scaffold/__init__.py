"""Starting points for plugin packages."""

import re
from typing import NamedTuple


class Template(NamedTuple):
    kind: str  # of the component that it registers
    summary: str

    def entry_name(self, name: str) -> str:
        return "." + re.sub("[-_]", "", name.lower()) if self.kind == "reader" else name

    def command(self, name: str) -> str:
        """One that shows the new plugin at work."""
        return (
            f"texframe plugins {self.entry_name(name)}"
            if self.kind == "reader"
            else f"texframe run --{self.kind} {name}"
        )


TEMPLATES = {
    "operator": Template("operator", "The rank of each pixel among its neighbours"),
    "descriptor": Template("operator", "Statistics of the differences between nearby pixels"),
    "splitter": Template("splitter", "Horizontal strips"),
    "selector": Template("selector", "The features with the best Fisher scores"),
    "classifier": Template("classifier", "The nearest class mean"),
    "reader": Template("reader", "Height maps as text"),
}
