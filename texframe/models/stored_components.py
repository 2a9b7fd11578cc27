"""Operators and splitters in a model file: their specs, their weights' hashes, and what they learned."""

from collections.abc import Mapping, Sequence
from typing import Any

from texframe.core.contracts import Operator
from texframe.core.errors import InputError
from texframe.core.registry import Registry
from texframe.core.specs import parse_spec, split_joined
from texframe.models.archive import Archive, Members, in_folder, require


def complete_specs(components: Mapping[str, Any], registry: Registry) -> dict[str, str]:
    """Of components or specs by their kind, with the defaults spelled out."""
    specs = {kind: registry.spec(kind, component, complete=True) for kind, component in components.items()}
    for kind, spec in specs.items():
        registry.create(kind, spec)  # what cannot be rebuilt now could not be loaded later
    return specs


def packages_of(specs: Mapping[str, str], registry: Registry) -> dict[str, str]:
    return {name: registry.entry(kind, name).package for kind, name in _names(specs)}


def create_stored(specs: Mapping[str, str], packages: Mapping[str, str], registry: Registry) -> list[Any]:
    for kind, name in _names(specs):
        if name not in registry.names(kind):
            package = packages.get(name, "a plugin")
            raise InputError(f"it needs the {kind} {name!r} from {package}, which is not installed or registered")
    return [registry.create(kind, spec) for kind, spec in specs.items()]


def learned_members(operator: Operator) -> Members:
    members: Members = {}
    for position, member in enumerate(operator.members):
        members |= in_folder(f"operator/{position}", member.learned_arrays)
    return members


def restore_operator(operator: Operator, archive: Archive, weights_hashes: Sequence[str]) -> None:
    for position, (member, weights_hash) in enumerate(zip(operator.members, weights_hashes, strict=True)):
        if member.weights_hash != weights_hash:
            raise InputError(f"it was fitted with other weights than {member} now has")
        learned = archive.arrays(f"operator/{position}")
        for name, array in learned.items():
            require(name.endswith("_") and not name.startswith("_"), "name of a learned array")
            setattr(member, name, array)
        require(member.learned_arrays.keys() == learned.keys() and bool(learned) == member.has_fit, "learned arrays")


def _names(specs: Mapping[str, str]) -> list[tuple[str, str]]:
    named = [(kind, parse_spec(member)[0]) for kind, spec in specs.items() for member in split_joined(spec)]
    return [(kind, name) for kind, name in named if name != "none"]
