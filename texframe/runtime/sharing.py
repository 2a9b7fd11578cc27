"""Lets the fits of one study share an expensive intermediate result, such as a mutual information matrix."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from texframe.core.memo import Memo
from texframe.runtime.threads import thread_count

Value = TypeVar("Value")


_store: ContextVar[Memo | None] = ContextVar("store", default=None)


@contextmanager
def sharing() -> Iterator[None]:
    """Within the block, `shared` remembers the results that running tasks may still ask for."""
    token = _store.set(Memo(thread_count() + 1))
    try:
        yield
    finally:
        _store.reset(token)


def shared(key: Hashable, compute: Callable[[], Value]) -> Value:
    """Return ``compute()``, or during a study the recent result for the same key.

    Parameters
    ----------
    key : hashable
        Must identify everything that the result depends on.
    compute : callable
        Its result must not be changed afterwards.
    """
    store = _store.get()
    return compute() if store is None else store.get(key, compute)
