"""Digests that tell components apart by what they hold. A repr would leave out most of a large array."""

import hashlib
import inspect
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any


def fingerprint(*values: Any) -> str:
    """Equal for equal numbers, text, arrays, containers and components, in any process."""
    digest = hashlib.sha256()
    for piece in _pieces(values):
        digest.update(piece.encode(errors="surrogatepass") if isinstance(piece, str) else piece)
    return digest.hexdigest()[:32]


def source_digest(component: object) -> str:
    """Of its class's file and those beside it in its package, since a plugin can change without a new version.

    It is empty for a class without a file.
    """
    kind: Any = type(component)
    return _source_digest(kind)


@lru_cache(maxsize=64)
def _source_digest(kind: type) -> str:
    try:
        file = Path(inspect.getfile(kind))
        files = sorted(file.parent.glob("*.py")) if file.with_name("__init__.py").exists() else [file]
        return fingerprint([hashlib.sha256(each.read_bytes()).digest() for each in files])
    except (OSError, TypeError):
        return ""


def _pieces(value: Any) -> Iterator[str | bytes]:
    if value is None or isinstance(value, str | bytes | int | float | range):
        yield f"{value!r},"
    elif isinstance(value, list | tuple | Mapping):
        yield f"{type(value).__name__} of {len(value)}:"
        for item in value.items() if isinstance(value, Mapping) else value:
            yield from _pieces(item)
    elif type(value).__module__ == "numpy" and hasattr(value, "dtype") and not isinstance(value, type):
        yield f"{value.dtype} {value.shape}:"
        yield from _pieces(value.tolist()) if value.dtype.hasobject else [value.tobytes()]
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield f"{type(value).__module__}.{type(value).__qualname__}"
        yield from _pieces(value.get_params(deep=False))
    else:
        yield _pickled(value)


def _pickled(value: Any) -> bytes | str:
    import cloudpickle

    try:
        return cloudpickle.dumps(value)
    except Exception:  # such as a lock or an open file, which equals only itself
        return f"object {id(value)}"
