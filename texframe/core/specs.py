"""The ``name:key=value:key=value`` notation, with ``+`` or ``|`` between operators."""

import re
from collections.abc import Mapping

from texframe.core.errors import InputError

NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
QUOTED = r'"(?:[^"]|"")*"'
JOIN = r"(?<![\d.][eE])\+|\+(?!\d)"  # the plus of 1e+3 joins nothing
FUSE = r"\|"
NEXT_SETTING = r":(?=\s*(?:[^\W\d][\w-]*)?\s*(?:[=:]|$))"  # nor does the colon of C:\nets or host:80 start a setting


def split_joined(spec: str) -> list[str]:
    """The operators in a spec."""
    return _split(spec, f"{JOIN}|{FUSE}")


def split_fused(spec: str) -> list[str]:
    """The voters in a spec."""
    return _split(spec, FUSE)


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """A component's name, and its settings still as text."""
    name, colon, rest = spec.partition(":")
    settings: dict[str, str] = {}
    for pair in _split(rest, NEXT_SETTING) if colon else ():
        key, _, value = (piece.strip() for piece in pair.partition("="))
        if not key or not value:
            raise InputError(
                f"cannot read {pair.strip()!r} in {spec!r}; write name:key=value:key=value, "
                "with double quotes around a value that holds :, + or |"
            )
        if key in settings:
            raise InputError(f"{key} is set twice in {spec!r}")
        settings[key] = value
    return name.strip(), settings


def component_name(label: str) -> str:
    """The name that a spec or a repr starts with."""
    return re.split("[:(]", label)[0].strip()


def format_spec(name: str, settings: Mapping[str, str]) -> str:
    return ":".join([name, *(f"{key}={text}" for key, text in settings.items())])


def needs_quotes(text: str) -> bool:
    return not text or text != text.strip() or re.search(f'"|{JOIN}|{FUSE}|{NEXT_SETTING}', text) is not None


def quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def unquote(text: str) -> str | None:
    """What stands between the quotes, if the text is quoted."""
    return text[1:-1].replace('""', '"') if re.fullmatch(QUOTED, text) else None


def _split(text: str, separator: str) -> list[str]:
    """Like ``re.split``, but never within a quoted value."""
    cuts = [found.start() for found in re.finditer(rf"=\s*{QUOTED}|({separator})", text) if found[1]]
    return [text[start + 1 : stop] for start, stop in zip([-1, *cuts], [*cuts, len(text)], strict=True)]
