"""A command loses nothing: neither its inputs nor its own work."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from test_cli import TEXFRAME

import texframe
from texframe.cli.app import execute

posix = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")


@posix
@pytest.mark.parametrize("redirection", ["| true", "--json 2>&1 | true", ">&-", ">&- 2>&-"])
def test_files_are_written_though_nobody_reads_the_result(redirection, folders, tmp_path):
    command = shlex.join([*TEXFRAME, "run", "textures", "--operator", "lbp", "--save", "model"])
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", f"{command} {redirection}"], cwd=tmp_path, capture_output=True
    )
    assert (done.returncode, b"Error" in done.stderr) == (0, False)
    assert len(texframe.load_model(tmp_path / "model").classes_) == 4


@posix
def test_predictions_stop_quietly_when_nobody_reads_them(cli, folders):
    cli("run", folders, "--operator", "lbp", "--save", "model")
    done = subprocess.run(
        shlex.join([*TEXFRAME, "predict", "model", "textures"]) + " | true", shell=True, capture_output=True
    )
    assert b"Error" not in done.stderr


def test_wildcards_are_expanded_on_windows(cli, folders, monkeypatch, capsys):
    cli("run", folders, "--operator", "lbp", "--save", "model")
    monkeypatch.setattr("typer.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["texframe", "predict", "model", "textures/sand/*.png", "--json"])
    assert execute() == 0
    assert len(json.loads(capsys.readouterr().out)) == 10


def test_an_output_that_another_program_holds_is_refused_before_the_work(cli, folders, tmp_path, monkeypatch):
    def open_as_on_windows(path, mode="r", *arguments, original=Path.open, **options):
        if path.name == "open.csv" and mode != "r":
            raise PermissionError(13, "Permission denied")
        return original(path, mode, *arguments, **options)

    (tmp_path / "open.csv").write_text("old")
    (folders / "sand/00.png").write_text("the work would fail here")
    monkeypatch.setattr(Path, "open", open_as_on_windows)
    cli("extract", folders, "-o", "open.csv").refused("cannot write open.csv", "open in another program")


@pytest.mark.parametrize(
    "command",
    [
        "run textures --save textures/sand/00.png",
        "run textures --report link.html",
        "run list.csv --report textures/sand/../sand/00.png",
        "run textures --save textures/sand/00_mask.png",
        "compare textures/ --figures textures/sand",
        "run list.csv --test textures --save textures/veins/30.png",
        "extract textures -o textures/patients.csv",
    ],
)
def test_no_output_replaces_a_file_of_the_dataset(command, cli, folders, tmp_path):
    Image.fromarray(np.indices((80, 80))[0] < 40).save(folders / "sand/00_mask.png")
    (tmp_path / "link.html").symlink_to(folders / "sand/00.png")
    (tmp_path / "list.csv").write_text("path,label\ntextures/sand/00.png,a\ntextures/sand/01.png,b\n")
    (folders / "patients.csv").write_text("path,patient\nsand/00.png,7\n")
    before = {path: path.read_bytes() for path in folders.rglob("*.*")}
    cli(*command.split()).refused("is a file of the dataset")
    assert {path: path.read_bytes() for path in folders.rglob("*.*")} == before
