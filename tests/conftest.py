import json
import os
import re
from pathlib import Path
from typing import NamedTuple

import pytest
from PIL import Image

import texframe
from texframe.cli.app import execute

NOTE = re.compile("(Note|Images|Classes|Masks|Groups|Split|Left out|Accuracy|Sensitivity|Not scored): ")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("TEXFRAME_DATA"):
        pytest.skip("TEXFRAME_DATA is not set")
    return Path(os.environ["TEXFRAME_DATA"]).resolve()


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXFRAME_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def textures():
    """Ten images each of four synthetic classes that are easy to tell apart."""
    data = texframe.load_dataset()
    kept = ("sand", "ripples", "spots", "veins")
    return data.subset([at for at, label in enumerate(data.labels) if label in kept and at % 30 < 10])


def save_folders(root, images, labels):
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (root / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / label / f"{number:02}.png")
    return root


@pytest.fixture
def folders(tmp_path, textures):
    return save_folders(tmp_path / "textures", textures.images, textures.labels)


@pytest.fixture
def registry():
    """The installed components, in a registry that a test may change."""
    copy = texframe.Registry()
    for entry in texframe.get_registry().entries():
        copy.register(entry.kind, entry.name, entry.factory, package=entry.package)
    return copy


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def refused(self, *words):
        errors = [line for line in self.err.splitlines() if not NOTE.match(line)]
        assert (self.status, len(errors)) == (2, 1), self.err
        assert all(word in errors[0] for word in words), errors[0]


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in this process, in a folder of its own."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        return Ran(execute([str(argument) for argument in arguments]), *capsys.readouterr())

    return run
