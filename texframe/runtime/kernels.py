"""Chooses among the builds of a compiled kernel."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from texframe.core.errors import InputError
from texframe.runtime._cpu import has_avx2, has_avx512


def available_builds() -> list[str]:
    """The builds that are installed and that this processor can run, the fastest last."""
    runs = {"baseline": True, "avx2": has_avx2(), "avx512": has_avx512()}
    return [build for build in runs if runs[build] and find_spec(f"texframe.features._counting_{build}")]


def active_build() -> str:
    """The build in use: the fastest, unless ``TEXFRAME_KERNELS`` names another."""
    builds = available_builds()
    build = os.environ.get("TEXFRAME_KERNELS") or builds[-1]
    if build not in builds:
        raise InputError(f"TEXFRAME_KERNELS is {build!r}, but this machine runs only: {', '.join(builds)}")
    return build


def load_kernel(module: str) -> Any:
    """Import the active build of a compiled module, or else the fastest below it that the module has."""
    builds = available_builds()
    names = [f"{module}_{build}" for build in builds[: builds.index(active_build()) + 1]]
    return import_module(next(filter(find_spec, reversed(names)), names[0]))
