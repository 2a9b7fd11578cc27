"""Writes a new plugin package from the templates beside this file."""

import re
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from texframe.cli.scaffold import TEMPLATES
from texframe.core.discovery import get_registry
from texframe.core.errors import InputError, unknown
from texframe.runtime.files import whole_folder


def write_plugin(name: str, kind: str, parent: Path) -> Path:
    if kind not in TEMPLATES:
        raise unknown("kind", kind, TEMPLATES)
    if not re.fullmatch(r"[A-Za-z]([A-Za-z0-9_-]*[A-Za-z0-9])?", name) or name.lower() == "none":
        raise InputError(f"{name!r} cannot name a plugin; use letters and digits, with - or _ between them")
    folder, module = parent / name, "texframe_" + name.lower().replace("-", "_")
    if folder.exists() or folder.is_symlink():
        raise InputError(f"{folder} already exists; choose another name, or move it")
    template = TEMPLATES[kind]
    if get_registry().has(template.kind, template.entry_name(name)) or find_spec(module):
        raise InputError(f"{name!r} is taken by an installed plugin; choose another name")
    words = {
        "name": name,
        "kind": kind,
        "template": template,
        "module": module,
        "class_name": re.sub("[-_]", "", name.title()) + kind.title(),
    }
    files = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{module}/__init__.py": "hooks.py",
        f"{module}/{kind}.py": f"{kind}.py",
        f"tests/test_{module}.py": "reader_test.py" if kind == "reader" else "test.py",
    }
    environment = Environment(
        loader=PackageLoader("texframe.cli.scaffold", "."), undefined=StrictUndefined, keep_trailing_newline=True
    )
    with whole_folder(folder) as draft:
        for path, source in files.items():
            (draft / path).parent.mkdir(exist_ok=True)
            (draft / path).write_text(environment.get_template(f"{source}.jinja").render(words), "utf-8")
    return folder
