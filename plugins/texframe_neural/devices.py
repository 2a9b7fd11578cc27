"""Where a network runs, in which precision, and on how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

from texframe import InputError


def choose_device(wanted: str) -> torch.device:
    available = {"cuda": torch.cuda.is_available, "mps": torch.backends.mps.is_available, "cpu": lambda: True}
    if wanted != "auto" and not available[wanted]():
        raise InputError(f"PyTorch finds no {wanted} device here; use neural:device=auto")
    return torch.device(next(name for name, exists in available.items() if wanted in (name, "auto") and exists()))


def choose_dtype(wanted: str, device: torch.device) -> torch.dtype:
    """A processor without instructions for bfloat16 emulates it slowly, and a GPU is fast enough without it."""
    if wanted != "auto":
        return getattr(torch, wanted)
    is_native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if is_native else torch.float32


@contextmanager
def one_thread() -> Iterator[None]:
    """texframe shares batches among the cores itself.

    OpenMP's limit belongs to the calling thread, whereas `torch.set_num_threads` would change the whole process.
    """
    torch.get_num_threads()  # PyTorch sets a thread's limit on first use, which would undo ours
    with _openmp().limit(limits=1):
        yield


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
