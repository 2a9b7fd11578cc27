"""The named recipes that supply every default. Plugins define them, so the core knows no component by name."""

from typing import Any

from texframe.core.discovery import get_registry
from texframe.core.registry import Registry

DEFAULT = "patterns"
PLAIN = "plain"  # once an operator is given, and for extracting features
CLASSIC = "classic"  # for code maps
DEFECTS = "defects"  # its operator describes the cells in which defects are sought


def named_recipe(name: str, registry: Registry | None = None) -> Any:
    """From the given registry if that has it, else from the installed plugins."""
    return (registry if registry and registry.has("recipe", name) else get_registry()).create("recipe", name)
