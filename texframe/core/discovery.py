"""Loads installed plugins, so that a broken one stops nothing else."""

import os
import re
from collections.abc import Iterable
from functools import cache
from importlib.metadata import EntryPoint, entry_points

import pluggy

from texframe import hookspecs
from texframe.core.errors import InputError, summarise, unknown
from texframe.core.registry import Registry

HOOKS = {f"texframe_{kind}s": kind for kind in hookspecs.KINDS}


@cache
def get_registry() -> Registry:
    """The process's shared registry, holding every installed plugin that ``TEXFRAME_BLOCK`` does not name.

    Returns
    -------
    Registry
    """
    return discover(entry_points(group="texframe"), os.environ.get("TEXFRAME_BLOCK", "").split(","))


def discover(points: Iterable[EntryPoint], blocked: Iterable[str] = ()) -> Registry:
    registry = Registry()
    blocked = {_normalised(name) for name in blocked}
    for point in sorted(points, key=lambda point: (point.name, point.value)):
        names = [point.dist.name, point.name] if point.dist else [point.name]
        if blocked.intersection(map(_normalised, names)):
            continue
        package = f"{point.dist.name} {point.dist.version}" if point.dist else point.name
        try:
            add_plugin(registry, point.load(), package)
        except (Exception, SystemExit) as error:
            registry.load_errors.append(f"{package} failed to load: {summarise(error)}")
    return registry


def add_plugin(registry: Registry, plugin: object, package: str) -> None:
    """Register what a plugin's hooks return. A manager for each plugin keeps track of who provided what."""
    manager = pluggy.PluginManager("texframe")
    manager.add_hookspecs(hookspecs)
    manager.register(plugin)
    hooks = [caller.name for caller in manager.get_hookcallers(plugin) or []]
    if not hooks:
        registry.load_errors.append(f"{package} has no function marked with @texframe.hookimpl")
    for hook in hooks:
        try:
            if hook not in HOOKS:
                raise unknown("hook", hook, HOOKS)
            for entries in getattr(manager.hook, hook)():
                for name, entry in entries.items():
                    factory, summary = entry if isinstance(entry, tuple) else (entry, "")
                    registry.register(HOOKS[hook], name, factory, summary=summary, package=package)
        except Exception as error:
            reason = error if isinstance(error, InputError) else f"{hook} failed with {summarise(error)}"
            registry.load_errors.append(f"{package}: {reason}")


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.strip()).lower()
