"""A small cache whose values are computed once, even when several threads ask at the same time."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar

Value = TypeVar("Value")


class Memo:
    """Keeps the ``size`` values that were asked for last."""

    def __init__(self, size: int) -> None:
        self.size, self.lock = size, Lock()
        self.slots: dict[Hashable, tuple[Lock, list[Any]]] = {}

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self.lock:
            lock, value = self.slots[key] = self.slots.pop(key, (Lock(), []))
            if len(self.slots) > self.size:
                del self.slots[next(iter(self.slots))]
        with lock:
            if not value:
                value.append(compute())
        return value[0]
