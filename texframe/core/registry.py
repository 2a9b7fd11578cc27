"""Finds components by name and builds them from specs."""

import inspect
import pkgutil
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from texframe.core.contracts import Component, Fused, Joined, Operator, Splitter
from texframe.core.errors import InputError, blame, unknown
from texframe.core.parameters import REQUIRED, Parameter, check_parameters, parameters_of
from texframe.core.specs import NAME, format_spec, parse_spec, split_fused, split_joined
from texframe.hookspecs import KINDS, Factory

AT_RUN_TIME = "this program"
OPTIONAL_KINDS = ("splitter", "selector")
BASES: dict[str, type] = {"operator": Operator, "splitter": Splitter}
METHODS = {
    "selector": ("fit", "transform"),
    "classifier": ("fit", "predict"),
    "reader": ("recognises", "read"),
    "recipe": ("resolve",),
}
SUFFIX = re.compile(r"(\.[a-z0-9]+)+")


@dataclass(frozen=True)
class Entry:
    """One registered component."""

    kind: str
    name: str
    factory: Factory
    summary: str
    package: str

    def load(self) -> Callable[..., Any]:
        with blame(f"importing {self.kind} {self.name!r} from {self.package}"):
            factory = pkgutil.resolve_name(self.factory) if isinstance(self.factory, str) else self.factory
        return factory if callable(factory) else lambda: factory

    @property
    def parameters(self) -> dict[str, Parameter]:
        return parameters_of(self.load())

    def create(self, settings: dict[str, Any]) -> Any:
        with blame(f"{self.kind} {self.name!r}"):
            return _checked(self.kind, self.load()(**settings), self.name)

    def makes(self, component: object) -> bool:
        made = type(component)
        if not isinstance(self.factory, str):
            return self.factory is made
        return self.factory.endswith(f":{made.__name__}") and self.load() is made


class Registry:
    """Components by kind and name. A new registry is empty; `get_registry` has the installed plugins.

    Attributes
    ----------
    load_errors : list of str
        Why plugins could not be loaded, in whole or in part.
    """

    def __init__(self) -> None:
        self._entries: dict[str, dict[str, list[Entry]]] = {kind: {} for kind in KINDS}
        self.load_errors: list[str] = []

    def register(
        self, kind: str, name: str, factory: Factory, *, summary: str = "", package: str = "", replace: bool = False
    ) -> None:
        """Add a component.

        Parameters
        ----------
        kind : {"operator", "splitter", "selector", "classifier", "reader", "recipe"}
        name : str
            Letters, digits, ``-`` and ``_``. A reader's name is a suffix, such as ``".png"``.
        factory : callable or "module:Class"
            Its typed arguments are the component's parameters.
        summary : str
            One line for listings; by default the first of the factory's docstring.
        package : str
            The plugin that provides it. Where two plugins use one name, both are kept and the name is refused.
        replace : bool
            Take over a name that is in use, as when a notebook cell runs again.
        """
        _check_name(kind, name)
        if not callable(factory) and not isinstance(factory, str) and kind != "recipe":
            raise InputError(f"{kind} {name!r} needs a class or a 'module:Class' string, not {factory!r}")
        rivals = [] if replace else self._of(kind).get(name, [])
        if rivals and not package:
            raise InputError(f"{kind} {name!r} is already registered; pass replace=True to replace it")
        if not summary and callable(factory):
            summary = (inspect.getdoc(factory) or "").partition("\n")[0]
        entries = self._of(kind)[name] = [*rivals, Entry(kind, name, factory, summary, package or AT_RUN_TIME)]
        if rivals:
            self.load_errors.append(_clash(entries))

    def names(self, kind: str) -> list[str]:
        """The sorted names of one kind."""
        return sorted(self._of(kind))

    def has(self, kind: str, name: str) -> bool:
        """Whether a name is registered."""
        return name in self._of(kind)

    def entries(self) -> list[Entry]:
        """Every component, by kind and then name."""
        return [entry for kind in KINDS for name in self.names(kind) for entry in self._of(kind)[name]]

    def entry(self, kind: str, name: str) -> Entry:
        """The one component of this kind and name."""
        entries = self._of(kind).get(name)
        if not entries:
            error = unknown(kind, name, [*self.names(kind), *(["none"] if kind in OPTIONAL_KINDS else [])])
            raise (
                InputError(f"{error} (some plugins failed to load: see texframe plugins)")
                if self.load_errors
                else error
            )
        if len(entries) > 1:
            raise InputError(_clash(entries))
        return entries[0]

    def create(self, kind: str, spec: Any) -> Any:
        """Build and check a component.

        Parameters
        ----------
        kind : {"operator", "splitter", "selector", "classifier"}
        spec : str or component
            A spec such as ``"mdlbp:radii=1,3"``. A component is checked and returned as it is.

        Returns
        -------
        component or None
            None for the splitter or selector ``"none"``.
        """
        if _is_none(kind, spec):
            return None
        if not isinstance(spec, str):
            return _checked(kind, spec, repr(spec))
        if len(voters := _voters(kind, spec)) > 1:
            return Fused([self.create(kind, voter) for voter in voters])
        members = [entry.create(settings) for entry, settings in self._read(kind, spec)]
        return members[0] if len(members) == 1 else Joined(members)

    def spec(self, kind: str, component: Any, *, complete: bool = False) -> str:
        """The canonical spec of a component or spec.

        Parameters
        ----------
        complete : bool
            Spell out typed parameters that are at their defaults, so that the spec outlives a change of defaults;
            and refuse a value that would not be read back as it is.
        """
        if _is_none(kind, component):
            return "none"
        if len(voters := _voters(kind, component)) > 1:
            return "|".join(self.spec(kind, voter, complete=complete) for voter in voters)
        if isinstance(component, str):
            read = self._read(kind, component)
        else:
            members = component.members if isinstance(component, Operator) else [component]
            read = [self._identify(kind, member) for member in members]
        return "+".join(_written(entry, settings, complete) for entry, settings in read)

    def label(self, kind: str, component: Any) -> str:
        """The spec of a component or, where it has none, its repr."""
        try:
            return self.spec(kind, component)
        except InputError:
            return " ".join(repr(component).split())

    def _of(self, kind: str) -> dict[str, list[Entry]]:
        if kind not in self._entries:
            raise unknown("kind of component", kind, KINDS)
        return self._entries[kind]

    def _read(self, kind: str, spec: str) -> list[tuple[Entry, dict[str, Any]]]:
        members = map(parse_spec, split_joined(spec) if kind == "operator" else [spec])
        return [(entry := self.entry(kind, name), _parsed(entry, settings)) for name, settings in members]

    def _identify(self, kind: str, component: Any) -> tuple[Entry, dict[str, Any]]:
        for entry in self.entries():
            if entry.kind == kind and entry.makes(component):
                return entry, {name: getattr(component, name) for name in entry.parameters}
        raise InputError(f"{type(component).__name__} is not a registered {kind}; register it under a name first")


def _check_name(kind: str, name: object) -> None:
    if kind == "reader":
        if not isinstance(name, str) or not SUFFIX.fullmatch(name):
            raise InputError(f"{name!r} cannot name a reader; use a suffix in lower case, such as '.png'")
    elif not isinstance(name, str) or not NAME.fullmatch(name) or name.lower() == "none":
        raise InputError(f"{name!r} cannot name a component; use letters, digits, - and _, and not 'none'")


def _voters(kind: str, component: Any) -> Sequence[Any]:
    if isinstance(component, str) and kind == "operator":
        return split_fused(component)
    return component.voters if isinstance(component, Operator) else [component]


def _is_none(kind: str, spec: Any) -> bool:
    return kind in OPTIONAL_KINDS and (spec is None or (isinstance(spec, str) and spec.strip().lower() == "none"))


def _clash(entries: list[Entry]) -> str:
    packages = " and ".join(entry.package for entry in entries)
    return f"{entries[0].kind} {entries[0].name!r} is provided by {packages}; block one with TEXFRAME_BLOCK=PACKAGE"


def _parsed(entry: Entry, settings: dict[str, str]) -> dict[str, Any]:
    parameters = entry.parameters
    try:
        for key in settings:
            if key not in parameters:
                raise unknown("parameter", key, parameters)
        for key, parameter in parameters.items():
            if parameter.default is REQUIRED and key not in settings:
                raise InputError(f"{key} has no default; write {entry.name}:{key}=VALUE")
        return {key: parameters[key].parse(text) for key, text in settings.items()}
    except InputError as error:
        raise InputError(f"{entry.name}: {error}") from None


def _written(entry: Entry, settings: dict[str, Any], complete: bool) -> str:
    shown = {}
    for name, parameter in entry.parameters.items():
        value = settings.get(name, parameter.default)
        if not parameter.is_default(value):
            if complete and not parameter.can_write(value):
                raise InputError(
                    f"{entry.name}: a spec cannot hold the {type(value).__name__} in its parameter {name}; "
                    "give numbers, text or a list of them"
                )
            shown[name] = parameter.format(value)
        elif complete and parameter.annotation is not Any and parameter.can_write(value):
            shown[name] = parameter.format(value)
    return format_spec(entry.name, shown)


def _checked(kind: str, component: Any, name: str) -> Any:
    if kind in BASES:
        if not isinstance(component, BASES[kind]):
            raise InputError(f"{name} is no {kind}: it must be an instance of texframe.{BASES[kind].__name__}")
    elif not all(hasattr(component, method) for method in METHODS[kind]):
        raise InputError(f"{name} is no {kind}: it needs the methods {' and '.join(METHODS[kind])}")
    try:
        if isinstance(component, Component):
            component.validate()
        else:
            check_parameters(component)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return component
