"""Assembles tables, figures and thumbnails into one page that opens offline."""

import base64
import platform
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from texframe.core.discovery import get_registry
from texframe.reports.style import rendered
from texframe.reports.text import TextTable, printable
from texframe.runtime.files import FilePath, whole_file
from texframe.runtime.kernels import active_build

LIBRARIES = ("numpy", "scipy", "scikit-learn", "deap", "pillow")


class Plot(NamedTuple):
    name: str  # of its file
    title: str
    figure: Figure
    caption: str = ""


class Thumbnail(NamedTuple):
    """Pictures side by side, over a bold heading and a line for each."""

    jpegs: list[bytes]
    heading: str
    lines: list[str]


class Gallery(NamedTuple):
    title: str
    thumbnails: list[Thumbnail]
    caption: str = ""


Section = TextTable | Plot | Gallery


@dataclass
class Page:
    title: str
    command: str
    notes: list[str]
    sections: list[Section] = field(default_factory=list)

    def write(self, path: FilePath) -> None:
        environment = Environment(
            loader=PackageLoader("texframe.reports", "."), autoescape=True, undefined=StrictUndefined
        )
        environment.filters |= {
            "printable": printable,
            "rendered": rendered,
            "base64": lambda data: base64.b64encode(data).decode(),
        }
        html = environment.get_template("page.html.jinja").render(page=self, versions=_versions())
        with whole_file(path) as file:
            file.write(html.encode())

    def write_figures(self, folder: Path) -> None:
        plots = [section for section in self.sections if isinstance(section, Plot)]
        for plot, suffix in product(plots, ("pdf", "png")):
            with whole_file(folder / f"{plot.name}.{suffix}") as file:
                file.write(rendered(plot.figure, suffix))


def _versions() -> list[str]:
    plugins = sorted({entry.package for entry in get_registry().entries()})
    libraries = [f"{library} {version(library)}" for library in LIBRARIES]
    system = f"{platform.system()} {platform.machine()}, {active_build()} kernels"
    return [*plugins, *libraries, f"Python {platform.python_version()}", system]
