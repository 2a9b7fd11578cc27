"""Runs tasks on this machine's threads."""

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import chain, islice
from threading import Lock
from typing import TypeVar

from texframe.core.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_settings_lock, _settings, _fits = Lock(), ExitStack(), 0


@cache
def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count(n_jobs: int | None = None) -> int:
    """The threads that ``n_jobs`` asks for: None is the enclosing `using_threads` or all cores, and −1 all cores."""
    if n_jobs is None:
        return _threads.get() or _cores()
    if n_jobs == 0:
        raise InputError("the number of jobs must be 1 or more, or -1 for all cores")
    return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Set how many threads `parallel_map` uses within the block."""
    token = _threads.set(thread_count(n_jobs))
    try:
        yield
    finally:
        _threads.reset(token)


def parallel_map(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """Like ``map``, in order and a few items ahead, on the threads that the user allowed.

    Calls made from within a task run in that task's thread, so nesting never oversubscribes the cores.
    """
    threads, items = thread_count(), iter(items)
    first = list(islice(items, 2))
    if threads == 1 or len(first) < 2:
        yield from map(function, chain(first, items))
        return
    pool = ThreadPoolExecutor(threads, thread_name_prefix="texframe")
    pending: deque[Future[Outcome]] = deque()
    try:
        for item in chain(first, items):
            pending.append(pool.submit(copy_context().run, _alone, function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def settings_for_fitting() -> Iterator[None]:
    """Keep BLAS to one thread: its own would compete with ours, and their number could change its rounding.

    The settings belong to the whole process, so they are restored only when the last thread that fits is done.
    """
    from threadpoolctl import threadpool_limits

    global _fits
    with _settings_lock:
        _settings.enter_context(threadpool_limits(1, "blas"))  # each time, since another BLAS may have been loaded
        if not _fits:  # scikit-learn changes the warning filters as it fits, and threads leave them mixed up
            _settings.enter_context(warnings.catch_warnings())
        _fits += 1
    try:
        yield
    finally:
        with _settings_lock:
            _fits -= 1
            if not _fits:
                _settings.close()


def _alone(function: Callable[[Item], Outcome], item: Item) -> Outcome:
    with using_threads(1):
        return function(item)
