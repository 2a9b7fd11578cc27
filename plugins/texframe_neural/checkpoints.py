"""A model's files, and all that can be known of them without PyTorch."""

import hashlib
import json
import re
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np

from texframe import InputError
from texframe_neural.architectures import Architecture, read_architecture
from texframe_neural.hub import CONFIG, PREPROCESSING, WEIGHTS, hub_folder

HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

_finding = Lock()  # so that threads share one download and one hashing


class Checkpoint(NamedTuple):
    folder: Path
    architecture: Architecture
    mean: tuple[float, ...]  # of red, green and blue, which the network expects to be standardised
    deviation: tuple[float, ...]
    digest: str  # of the weights, the configuration and the standardisation


def find_checkpoint(model: str, revision: str | None) -> Checkpoint:
    """From a folder if there is one of that name, and otherwise from the hub."""
    with _finding:
        folder = Path(model).expanduser()
        if not folder.is_dir():
            if not HUB_NAME.fullmatch(model):
                raise InputError(f"there is no folder {model}, and it is not a hub name such as facebook/dinov2-small")
            folder = hub_folder(model, revision)
        if not (folder / WEIGHTS).is_file():
            raise InputError(f"{model} has no {WEIGHTS}; pickled weights can run code, so they are not loaded")
        stamps = tuple(_stamp(folder / file) for file in (CONFIG, PREPROCESSING, WEIGHTS))
        return _read_checkpoint(folder.resolve(), model, stamps)


def _stamp(file: Path) -> tuple[int, int, int] | None:
    status = file.stat() if file.exists() else None
    return status and (status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(16)
def _read_checkpoint(folder: Path, name: str, stamps: object) -> Checkpoint:
    """The stamps are only part of the cache's key, so that changed files are read again."""
    architecture = read_architecture(folder / CONFIG, name)
    try:
        mean, deviation = _standardisation(folder / PREPROCESSING)
        config = json.loads((folder / CONFIG).read_bytes())  # so that its line endings do not count
        contents = json.dumps([_sha256(folder / WEIGHTS), config, mean, deviation], sort_keys=True)
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"cannot read the files of {name} ({type(error).__name__}: {error})") from error
    return Checkpoint(folder, architecture, mean, deviation, hashlib.sha256(contents.encode()).hexdigest())


def _standardisation(file: Path) -> list[tuple[float, ...]]:
    settings = json.loads(file.read_bytes()) if file.exists() else {}
    values = settings.get("image_mean", IMAGENET_MEAN), settings.get("image_std", IMAGENET_DEVIATION)
    if not settings.get("do_normalize", True):
        values = 0, 1
    return [tuple(map(float, np.broadcast_to(each, 3))) for each in values]


def _sha256(file: Path) -> str:
    """The hub's cache links each large file to a blob that is named by this very digest."""
    if file.is_symlink() and re.fullmatch("[0-9a-f]{64}", blob := file.readlink().name):
        return blob
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
