"""What every kind of component is checked for."""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from texframe.core.discovery import get_registry
from texframe.core.errors import InputError, summarise
from texframe.core.registry import Registry

THREADS, ROUNDS = 4, 6


@contextmanager
def checking(what: str) -> Iterator[None]:
    """Turn any failure into an AssertionError that names what was checked."""
    try:
        yield
    except (AssertionError, InputError) as error:
        raise AssertionError(f"{what}: {error}") from error
    except Exception as error:
        raise AssertionError(f"{what} failed with {summarise(error)}") from error


@contextmanager
def component_under_test(kind: str, spec: Any, registry: Registry | None) -> Iterator[tuple[Any, Registry]]:
    registry = registry or get_registry()
    with checking(f"{kind} {spec!r}"):
        yield registry.create(kind, spec), registry


def check_repeatable(agrees: Callable[[int], bool], cases: int) -> None:
    """``agrees`` runs a case, and says whether it gave its first result."""
    require(all(map(agrees, reversed(range(cases)))), "it is not deterministic")
    with ThreadPoolExecutor(THREADS) as pool:
        require(all(pool.map(agrees, [*range(cases)] * ROUNDS)), "it is not thread-safe")


def check_behaviour(
    kind: str, component: Any, registry: Registry, run: Callable[[Any, int], np.ndarray], cases: int
) -> None:
    expected = [run(component, case) for case in range(cases)]

    def agrees(each: Any, case: int = 0) -> bool:
        return np.array_equal(run(each, case), expected[case])

    check_repeatable(lambda case: agrees(component, case), cases)
    require(agrees(pickled(component)), "pickling changes its results")
    for complete in (False, True):
        spec = registry.spec(kind, component, complete=complete)
        rebuilt = registry.create(kind, spec)
        is_same = registry.spec(kind, rebuilt, complete=complete) == spec and agrees(rebuilt)
        require(is_same, f"its spec {spec!r} does not rebuild it; store each parameter unchanged, under its own name")


def pickled(component: Any) -> Any:
    try:
        return pickle.loads(pickle.dumps(component))
    except Exception as error:
        raise AssertionError(f"it cannot be pickled ({summarise(error)})") from error


def require(is_true: object, failure: str) -> None:
    if not is_true:
        raise AssertionError(failure)
