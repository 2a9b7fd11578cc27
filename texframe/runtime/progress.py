"""How long work reports its progress, without knowing who listens."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Listener = Callable[[str, int], AbstractContextManager[Advance]]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def stage(title: str, steps: int) -> AbstractContextManager[Advance]:
    """A stage of ``steps`` steps; call what it yields with the number just finished."""
    listener = _listener.get()
    return listener(title, steps) if listener else nullcontext(lambda done: None)
