"""The hooks through which every component, built in or not, reaches texframe.

Each runs once, at discovery, and returns a mapping from names to entries. An entry is a factory (usually a class), or
a ``"module:Class"`` string that is imported on first use, or either of those paired with a one-line summary.
"""

from collections.abc import Mapping
from typing import Any

import pluggy

Factory = Any  # a callable, a recipe, or a string that names one
Entries = Mapping[str, Factory | tuple[Factory, str]]

STEPS = ("operator", "splitter", "selector", "classifier")  # the kinds that a recipe is made of
KINDS = (*STEPS, "reader", "recipe")

hookspec = pluggy.HookspecMarker("texframe")
hookimpl = pluggy.HookimplMarker("texframe")


@hookspec
def texframe_operators() -> Entries:
    """Operators, which describe an image: subclasses of ``PatternOperator``, ``Descriptor`` or ``Operator``."""
    raise NotImplementedError


@hookspec
def texframe_splitters() -> Entries:
    """Splitters, which deal an image's codes into parts: subclasses of ``Splitter``."""
    raise NotImplementedError


@hookspec
def texframe_selectors() -> Entries:
    """Selectors, which keep some features: scikit-learn selectors or transformers."""
    raise NotImplementedError


@hookspec
def texframe_classifiers() -> Entries:
    """Classifiers: scikit-learn classifiers."""
    raise NotImplementedError


@hookspec
def texframe_readers() -> Entries:
    """Readers, which decode a file format: subclasses of ``Reader``, each under a suffix such as ``".png"``."""
    raise NotImplementedError


@hookspec
def texframe_recipes() -> Entries:
    """Named recipes: each a ``Recipe``, or a function that returns one."""
    raise NotImplementedError
