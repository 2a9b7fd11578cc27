"""Tables of text, and the escaping of file and class names for terminals and HTML."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from texframe.data.names import natural_key

BIDI_CONTROLS = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


class TextTable(NamedTuple):
    title: str
    header: Sequence[str]  # empty for a list of names and values
    rows: Sequence[Sequence[str]]
    numeric_from: int = 99  # the first column that is aligned to the right
    caption: str = ""


def display_order(classes: Sequence[object]) -> list[int]:
    """The classes' positions, with numbered ones sorted as numbers."""
    return sorted(range(len(classes)), key=lambda at: natural_key(classes[at]))


def printable(text: object) -> str:
    """Spell out control characters and undecodable bytes, which could drive a terminal or break a page."""
    text = str(text)
    if text.isprintable():
        return text
    is_unsafe = (unicodedata.category(char) in ("Cc", "Cs", "Cn") or char in BIDI_CONTROLS for char in text)
    return "".join(ascii(char)[1:-1] if unsafe else char for char, unsafe in zip(text, is_unsafe, strict=True))
