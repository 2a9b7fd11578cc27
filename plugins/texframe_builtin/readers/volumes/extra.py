"""Imports a library of the extra, or says what to install."""

from importlib import import_module
from typing import Any

from texframe import InputError


def library(module: str, needed_for: str) -> Any:
    """Its absence is no fault of one file, so it stops the job with one line."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"reading {needed_for} needs {module.partition('.')[0]}; install texframe with its volumes extra: "
            'pip install ".[volumes]" in its source folder'
        ) from error
