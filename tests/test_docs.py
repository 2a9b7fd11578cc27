"""The manual's examples run, and nothing public goes without docs."""

import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer
from component_page import component_page
from PIL import Image

import texframe
from texframe import hookspecs, testing
from texframe.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    """Blocks marked bash install things or need public data; those marked sh are run."""
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def page_text(name):
    return PAGES[ROOT / "docs" / name]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh") + blocks(page, "python")], ids=lambda page: page.name
)
def test_examples_run(page, cli, folders, textures):
    Image.fromarray(textures.images[0].T).save("new.png")
    Image.fromarray(np.hstack(textures.images[::10])).save("large.png")
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line)
        ran = cli(*arguments)
        assert (program, ran.status) == ("texframe", 0), ran.err
    done = subprocess.run([sys.executable, "-c", "\n".join(blocks(page, "python"))], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)]+)\)", PAGES[page]):
        file, _, anchor = target.partition("#")
        path = (page.parent / file).resolve() if file else page
        assert path.exists(), target
        if anchor:
            assert anchor in [
                heading.lower().replace(" ", "-") for heading in re.findall(r"^#+ (.*)", PAGES[path], re.MULTILINE)
            ]
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[ROOT / "README.md"]


def test_every_hook_is_documented():
    hooks = {name: hook for name, hook in vars(hookspecs).items() if name.startswith("texframe_")}
    assert len(hooks) == len(hookspecs.KINDS)
    assert [
        name for name, hook in hooks.items() if not hook.__doc__ or f"`{name}`" not in page_text("plugins.md")
    ] == []


def test_every_component_and_parameter_is_documented():
    assert page_text("components.md").strip() == component_page()
    assert "|  |" not in component_page()


def test_every_public_name_is_documented():
    assert [name for name in texframe.__all__ if f"`{name}`" not in page_text("python.md")] == []
    assert [name for name in texframe.__all__ if not inspect.getdoc(getattr(texframe, name))] == []
    assert [name for name in testing.__all__ if f"`{name}`" not in page_text("plugins.md")] == []


def test_every_command_and_option_is_documented():
    def words(command):
        for name, inner in getattr(command, "commands", {}).items():
            yield from [
                f" {name} ",
                *(each.opts[0] for each in inner.params if each.opts[0].startswith("--")),
                *words(inner),
            ]

    assert [word for word in words(typer.main.get_command(app)) if word not in page_text("cli.md")] == []
