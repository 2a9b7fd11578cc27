"""Keeps a study's finished rows until the whole study is done, so that it can resume."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np

from texframe import __version__
from texframe.core.discovery import get_registry
from texframe.core.fingerprints import fingerprint, source_digest
from texframe.evaluation.draws import Draw
from texframe.evaluation.outcome import Outcome
from texframe.models.labelled import LabelledFeatures
from texframe.models.pipeline import Pipeline
from texframe.runtime.files import check_writable, whole_file


class Journal:
    """A row's name digests all that it depends on: the very features, the draws, and the code that is fitted."""

    def __init__(self, folder: Path, features: LabelledFeatures) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        check_writable(folder / "row.json")
        self.folder, self.used = folder, set[Path]()
        self.tables = {key: _digest(table.values, table.present) for key, table in features.tables.tables.items()}
        self.pixels = _digest(features.tables.facts["digest"])
        self.common = [_digest(features.y, features.groups), __version__, version("scikit-learn"), np.__version__]

    def file(self, pipeline: Pipeline, draws: Sequence[Draw]) -> Path:
        learners = [member for member in pipeline.operator.members if member.has_fit]
        fitted = [
            (source_digest(each), fingerprint(each)) for each in (*learners, pipeline.selector, pipeline.classifier)
        ]
        pixels = self.pixels if learners else ""
        packages = [entry.package for entry in get_registry().entries()]
        tables = [self.tables[layout.key] for layout in pipeline.layouts]
        sides = [(_digest(draw.train), _digest(draw.test), draw.seed) for draw in draws]
        text = json.dumps([self.common, pipeline.specs, fitted, pixels, packages, tables, sides])
        file = self.folder / f"{hashlib.sha256(text.encode()).hexdigest()[:32]}.json"
        self.used.add(file)
        return file

    def read(self, file: Path) -> list[Outcome] | None:
        with suppress(OSError, ValueError, TypeError, KeyError):  # missing or damaged: work it out again
            return [Outcome.from_json(fields) for fields in json.loads(file.read_bytes())]
        return None

    def write(self, file: Path, outcomes: Sequence[Outcome]) -> None:
        with whole_file(file) as out:
            out.write(json.dumps([outcome.to_json() for outcome in outcomes], default=str).encode())

    def clear(self) -> None:
        for file in self.used:
            file.unlink(missing_ok=True)


def _digest(*arrays: np.ndarray) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(array.shape).encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
