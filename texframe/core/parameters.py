"""Reads a component's parameters off its constructor, and parses, checks and prints their values."""

import inspect
import math
import os
import re
import typing
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from texframe.core.errors import InputError
from texframe.core.fingerprints import fingerprint
from texframe.core.specs import needs_quotes, quote, unquote

REQUIRED = inspect.Parameter.empty
WORDS = {"none": None, "true": True, "false": False}
SCALARS = {int: "a whole number", float: "a number", bool: "true or false", str: "text", NoneType: "none"}


@dataclass(frozen=True)
class Between:
    """Bounds for a number, as in ``Annotated[int, Between(1, 32)]``.

    Parameters
    ----------
    low, high : float
        The least and the greatest value allowed.
    above : bool
        Leave ``low`` itself out.
    """

    low: float
    high: float = math.inf
    above: bool = False

    def allows(self, value: float) -> bool:
        return (self.low < value if self.above else self.low <= value) and value <= self.high

    def __str__(self) -> str:
        lower = f"above {self.low:g}" if self.above else f"from {self.low:g}"
        return lower if self.high == math.inf else f"{lower} up to {self.high:g}"


@dataclass(frozen=True)
class Like:
    """A form for text, as in ``Annotated[str, Like(r"\\d+%", "a share such as 40%")]``."""

    pattern: str
    description: str

    def allows(self, value: str) -> bool:
        return re.fullmatch(self.pattern, value) is not None


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: Any
    default: Any
    help: str

    @property
    def expects(self) -> str:
        return _describe(self.annotation)

    def parse(self, text: str) -> Any:
        """The first reading of the text that the annotation allows."""
        items = tuple(_read_scalar(item.strip()) for item in text.split(","))
        readings = [items[0], items, text] if len(items) == 1 else [items, text]
        for value in readings if unquote(text) is None else [unquote(text)]:
            if _fits(value, self.annotation):
                return value
        raise InputError(f"{self.name} must be {self.expects}, not {text!r}")

    def format(self, value: Any) -> str:
        """The value as a spec writes it. Text gets quotes where it would otherwise be read as something else."""
        text = format_value(value)
        is_text = isinstance(value, str | os.PathLike)
        return quote(text) if is_text and (needs_quotes(text) or not self._reads_as(text, value)) else text

    def can_write(self, value: Any) -> bool:
        """Whether a spec can hold the value, as it cannot an array or a function."""
        text = self.format(value)
        return (unquote(text) is not None or not needs_quotes(text)) and self._reads_as(text, value)

    def is_default(self, value: Any) -> bool:
        return value is self.default or self._same(value, self.default)

    def _reads_as(self, text: str, value: Any) -> bool:
        with suppress(InputError):
            return self._same(self.parse(text), value)
        return False

    def _same(self, *values: Any) -> bool:
        """Where the annotation allows both one value and a list of one, they mean the same."""
        plain = [_plain(value) for value in values]
        if self.annotation is not Any:
            plain = [value if isinstance(value, list) else [value] for value in plain]
        return len(set(map(fingerprint, plain))) == 1

    def check(self, value: Any) -> None:
        if not _fits(value, self.annotation):
            raise InputError(f"{self.name} must be {self.expects}, not {value!r}")


@cache
def parameters_of(factory: Callable[..., Any]) -> dict[str, Parameter]:
    """A factory's named arguments, with help from the Parameters section of its numpydoc docstring."""
    try:
        hints = typing.get_type_hints(factory.__init__ if inspect.isclass(factory) else factory, include_extras=True)
    except NameError:  # names imported for type checkers only
        hints = {}
    docs = "\n".join(inspect.getdoc(owner) or "" for owner in getattr(factory, "__mro__", [factory]))
    return {
        name: Parameter(name, hints.get(name, Any), argument.default, _help(docs, name))
        for name, argument in inspect.signature(factory).parameters.items()
        if argument.kind in (argument.POSITIONAL_OR_KEYWORD, argument.KEYWORD_ONLY)
    }


def check_parameters(component: object) -> None:
    """Raise `InputError` unless each of a component's stored parameters fits its constructor's annotation."""
    for parameter in parameters_of(type(component)).values():  # type: ignore[arg-type]
        if hasattr(component, parameter.name):
            parameter.check(getattr(component, parameter.name))


def format_value(value: Any) -> str:
    """A value as it is written in a spec."""
    if isinstance(value, list | tuple | range):
        return ",".join(map(format_value, value))
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return str(value)


def _plain(value: Any) -> Any:
    """The value in Python's own types, as far as a spec keeps them apart."""
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, Real):
        return _read_scalar(str(value))
    return str(value) if isinstance(value, str | os.PathLike) else value


def _help(docs: str, name: str) -> str:
    entry = re.search(rf"^{name} ?:.*\n((?: +\S.*\n?)+)", docs, re.MULTILINE)
    return " ".join(entry[1].split()) if entry else ""


def _read_scalar(text: str) -> Any:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return WORDS.get(text.lower(), text)


def _fits(value: Any, annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        rules = [rule for rule in arguments[1:] if isinstance(rule, Between | Like)]
        return _fits(value, arguments[0]) and all(rule.allows(value) for rule in rules)
    if origin in (Union, UnionType):
        return any(_fits(value, option) for option in arguments)
    if origin is Literal:
        return any(type(value) is type(option) and value == option for option in arguments)
    if origin in (tuple, list, Sequence):
        is_list = isinstance(value, list | tuple | range) and len(value) > 0
        return is_list and all(_fits(item, arguments[0]) for item in value)
    if annotation in (int, float):
        kind = Integral if annotation is int else Real
        return isinstance(value, kind) and not isinstance(value, bool) and _is_finite(value)
    return isinstance(value, annotation) if annotation in SCALARS else True


def _is_finite(number: Any) -> bool:
    return abs(int(number)) < 2**63 if isinstance(number, Integral) else math.isfinite(number)


def _describe(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        forms = [rule.description for rule in arguments[1:] if isinstance(rule, Like)]
        bounds = [str(rule) for rule in arguments[1:] if isinstance(rule, Between)]
        return " ".join(forms or [_describe(arguments[0]), *bounds])
    if origin in (Union, UnionType):
        # One value is a list of one, so the list says it all.
        listed = [get_args(option)[0] for option in arguments if get_origin(option) is Sequence]
        return ", or ".join(_describe(option) for option in arguments if option not in listed)
    if origin is Literal:
        return "one of " + ", ".join(map(format_value, arguments))
    if origin in (tuple, list, Sequence):
        return f"a list, each {_describe(arguments[0])}"
    return SCALARS.get(annotation, "any value")
