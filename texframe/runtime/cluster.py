"""Sends tasks to a Dask cluster, through joblib."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import cloudpickle
from joblib import Parallel, delayed, parallel_config

from texframe import __version__
from texframe.core.errors import InputError, summarise
from texframe.runtime.threads import single_threaded_blas, using_threads

WAIT_SECONDS = 5


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Within the block, distributed work goes to this scheduler's workers."""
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


def cluster_map(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """Tasks travel as bytes: the scheduler then needs no plugins, and resends them if a worker dies."""
    tasks = (delayed(_run)(cloudpickle.dumps((function, item))) for item in items)
    return Parallel(n_jobs=-1, batch_size=1, return_as="generator")(tasks)


def _run(task: bytes) -> Any:
    try:
        function, item = pickle.loads(task)
    except (ImportError, AttributeError) as error:
        raise InputError(f"a worker lacks a plugin that this job uses ({error}); install it on every worker") from None
    with using_threads(1), single_threaded_blas():
        return function(item)
