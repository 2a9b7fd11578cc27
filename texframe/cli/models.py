"""Opens the model file that a command needs, or names the command that the file is for."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import texframe
from texframe.core.errors import InputError


def open_classifier(path: Path) -> texframe.Model:
    return _open(path, "is a defect model; use it with `texframe defects find`", finds_defects=False)


def open_defect_model(path: Path) -> texframe.DefectModel:
    advice = "is a classifier; use it with `texframe predict`, or make a defect model with `texframe defects learn`"
    return _open(path, advice, finds_defects=True)


def _open(path: Path, advice: str, *, finds_defects: bool) -> Any:
    from texframe.models.storage import holds_defect_model

    if holds_defect_model(path) != finds_defects:
        raise InputError(f"{path} {advice}")
    return texframe.load_model(path)
