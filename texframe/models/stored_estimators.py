"""Stores outside estimators with skops, which builds only types that it is told to trust."""

import inspect
import pkgutil
from typing import Any

from texframe.core.errors import InputError
from texframe.core.registry import Registry
from texframe.core.specs import component_name

SCORE_FUNCTIONS = "sklearn.feature_selection."


def skops() -> Any:
    try:
        import skops.io
    except ImportError:
        raise InputError(
            "a model with an outside estimator needs skops: install texframe with its skops extra"
        ) from None
    return skops.io


def dump(estimator: Any, kind: str, spec: str, registry: Registry) -> bytes:
    data = skops().dumps(estimator)
    _trusted_types(data, kind, spec, registry)
    return data


def load(data: bytes, kind: str, spec: str, registry: Registry) -> Any:
    return skops().loads(data, trusted=_trusted_types(data, kind, spec, registry))


def _trusted_types(data: bytes, kind: str, spec: str, registry: Registry) -> list[str]:
    """Beyond skops's own list: the registered class, and scikit-learn's classes and feature scores."""
    name = component_name(spec)
    own = registry.entry(kind, name).load() if registry.has(kind, name) else None
    types = skops().get_untrusted_types(data=data)
    for found in types:
        if _is_scikit_learns(found) or (own and found == f"{own.__module__}.{getattr(own, '__name__', '')}"):
            continue
        if own is None:
            raise InputError(
                f"the model needs the {kind} {name!r}, which is not installed or registered, for its {found}"
            )
        raise InputError(f"the {kind} {name!r} holds a {found}, which a model file may not build")
    return types


def _is_scikit_learns(name: str) -> bool:
    if not name.startswith("sklearn.") or any(
        part in name for part in (".externals.", ".tests.", "._build", ".conftest")
    ):
        return False
    target = pkgutil.resolve_name(name)
    home = getattr(target, "__module__", "")  # not the name's own, if a module merely imported it
    return home.startswith("sklearn." if inspect.isclass(target) else SCORE_FUNCTIONS)
