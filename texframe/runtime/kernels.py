"""Chooses among the builds of a compiled kernel."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from texframe.core.errors import InputError
from texframe.runtime._cpu import has_avx2


def available_builds() -> list[str]:
    """The builds that are installed and that this processor can run, the fastest last."""
    return ["baseline", "avx2"] if has_avx2() and find_spec("texframe.features._counting_avx2") else ["baseline"]


def active_build() -> str:
    """The build in use: the fastest, unless ``TEXFRAME_KERNELS`` names another."""
    builds = available_builds()
    build = os.environ.get("TEXFRAME_KERNELS") or builds[-1]
    if build not in builds:
        raise InputError(f"TEXFRAME_KERNELS is {build!r}, but this machine runs only: {', '.join(builds)}")
    return build


def load_kernel(module: str) -> Any:
    """Import the active build of a compiled module."""
    return import_module(f"{module}_{active_build()}")
