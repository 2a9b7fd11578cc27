"""Sends tasks to a Dask cluster, through joblib, which is imported only then."""

import pickle
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.metadata import version
from typing import Any

from texframe import __version__
from texframe.core.errors import InputError, summarise
from texframe.runtime.threads import Item, Outcome, parallel_map, settings_for_fitting, using_threads

WAIT_SECONDS = 5

_in_worker = ContextVar("in_worker", default=False)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Within the block, distributed work goes to this scheduler's workers."""
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise InputError("a cluster needs Dask: install texframe with its dask extra") from None
    try:
        client = Client(address, timeout=WAIT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address} ({summarise(error)})") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except TimeoutError:
            raise InputError(
                f"the scheduler at {address} has no workers; start one with: dask worker {address}"
            ) from None
        for worker, found in client.run(version, "texframe", on_error="return").items():
            if found != __version__:
                has = f"version {found}" if isinstance(found, str) else "none"
                raise InputError(f"the worker at {worker} needs texframe {__version__}, but has {has}")
        with parallel_config(backend="dask"):
            yield


def on_cluster() -> bool:
    """Whether work goes to a cluster. joblib's Dask backend cannot be active before its module is imported."""
    if "joblib._dask" not in sys.modules or _in_worker.get():
        return False
    from joblib.parallel import get_active_backend

    return type(get_active_backend()[0]).__name__ == "DaskDistributedBackend"


def distributed_map(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """`parallel_map` for tasks that can be pickled and are long enough to be worth sending to a cluster."""
    if not on_cluster():
        return parallel_map(function, items)
    import cloudpickle
    from joblib import Parallel, delayed

    # Tasks travel as bytes: the scheduler then needs no plugins, and resends them if a worker dies.
    tasks = (delayed(_run)(cloudpickle.dumps((function, item))) for item in items)
    return _closed_quietly(Parallel(n_jobs=-1, batch_size=1, return_as="generator")(tasks))


def _closed_quietly(outcomes: Any) -> Iterator[Any]:
    """When an error ends a job early, joblib would add a warning about the tasks that it cancels."""
    try:
        for outcome in outcomes:  # noqa: UP028 (yield from would close it before the filter is set)
            yield outcome
    finally:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            outcomes.close()


def _run(task: bytes) -> Any:
    try:
        function, item = pickle.loads(task)
    except (ImportError, AttributeError) as error:
        raise InputError(f"a worker lacks a plugin that this job uses ({error}); install it on every worker") from None
    token = _in_worker.set(True)
    try:
        with using_threads(1), settings_for_fitting():
            return function(item)
    finally:
        _in_worker.reset(token)
