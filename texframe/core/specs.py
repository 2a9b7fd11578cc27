"""The ``name:key=value:key=value`` notation, with ``+`` between operators."""

import re
from collections.abc import Mapping
from typing import Any

from texframe.core.errors import InputError
from texframe.core.parameters import format_value

NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")


def split_joined(spec: str) -> list[str]:
    """The operators in a spec. The plus of ``1e+3`` joins nothing."""
    return re.split(r"(?<![\d.][eE])\+|\+(?!\d)", spec)


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """A component's name, and its settings still as text."""
    name, *pairs = (piece.strip() for piece in spec.split(":"))
    settings: dict[str, str] = {}
    for pair in pairs:
        key, _, value = (piece.strip() for piece in pair.partition("="))
        if not key or not value:
            raise InputError(f"cannot read {pair!r} in {spec!r}; write name:key=value:key=value")
        if key in settings:
            raise InputError(f"{key} is set twice in {spec!r}")
        settings[key] = value
    return name, settings


def format_spec(name: str, settings: Mapping[str, Any]) -> str:
    return ":".join([name, *(f"{key}={format_value(value)}" for key, value in settings.items())])
