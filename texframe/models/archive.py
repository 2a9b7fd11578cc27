"""The container of every model file: a ZIP archive of one JSON document and NumPy arrays."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from texframe import __version__
from texframe.core.errors import InputError, summarise
from texframe.limits import MAX_MODEL_BYTES
from texframe.runtime.files import FilePath, whole_file

MANIFEST = "model.json"
Members = dict[str, bytes | np.ndarray]


class Archive:
    """An open file. Its arrays are finite numbers, and its members are those that the manifest lists."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        _check_size(sum(member.file_size for member in file.infolist()))
        self.file, self.manifest = file, json.loads(file.read(MANIFEST))

    def check_version(self, newest: int) -> None:
        version = self.manifest["version"]
        require(type(version) is int and version > 0, "format")
        if version > newest:
            raise InputError(f"its format {version} is newer than this texframe reads ({newest}); upgrade texframe")
        require(sorted(self.manifest["members"]) == sorted(self.file.namelist()), "list of members")

    def get(self, name: str) -> bytes | None:
        return self.file.read(name) if name in self.file.namelist() else None

    def array(self, name: str) -> np.ndarray | None:
        if (stored := self.get(f"{name}.npy")) is None:
            return None
        array = np.load(io.BytesIO(stored), allow_pickle=False)
        require(array.dtype.kind in "biuf" and np.isfinite(array).all(), "arrays")
        return array

    def arrays(self, folder: str) -> dict[str, Any]:
        """Those in a folder, by name."""
        paths = [name.removesuffix(".npy") for name in self.file.namelist() if name.startswith(f"{folder}/")]
        return {path.removeprefix(f"{folder}/"): self.array(path) for path in paths}


@contextmanager
def open_archive(path: FilePath) -> Iterator[Archive]:
    """Whatever fails within the block is reported as a fault of this file."""
    try:
        with zipfile.ZipFile(path) as file:
            yield Archive(file)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # the readers of ZIP, JSON and NumPy files raise all sorts
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"cannot read {Path(path)}: {error.strerror}") from error
        raise InputError(f"{path} is damaged, or is not a texframe model ({summarise(error)})") from error


def write_archive(path: FilePath, format_name: str, version: int, manifest: dict[str, Any], members: Members) -> None:
    """Whole or not at all."""
    head = {"format": format_name, "version": version, "written_by": f"texframe {__version__}"}
    text = json.dumps(head | manifest | {"members": [MANIFEST, *members]}, indent=1)
    members = {MANIFEST: text.encode(), **members}
    _check_size(sum(value.nbytes + 128 if isinstance(value, np.ndarray) else len(value) for value in members.values()))
    with whole_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, value in members.items():
            with archive.open(zipfile.ZipInfo(name), "w") as member:  # undated, so equal models are equal files
                if isinstance(value, np.ndarray):
                    np.save(member, value, allow_pickle=False)
                else:
                    member.write(value)


def in_folder(folder: str, arrays: Mapping[str, np.ndarray]) -> Members:
    return {f"{folder}/{name}.npy": array for name, array in arrays.items()}


def require(is_sound: object, what: str) -> None:
    if not is_sound:
        raise ValueError(f"bad {what}")


def _check_size(size: int) -> None:
    if size >= MAX_MODEL_BYTES:
        raise InputError(f"a model of {size:,} bytes is over the limit of {MAX_MODEL_BYTES:,}")
