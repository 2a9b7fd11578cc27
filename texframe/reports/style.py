"""How every figure looks, and how it is written out."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.rcsetup import cycler

from texframe.reports.text import printable

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#f0e442"]
MARKERS = "os^vD<>P"
WIDE_FONTS = ["Noto Sans", "Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei"]


@contextmanager
def styled() -> Iterator[None]:
    """Figures are made and saved within this block."""
    settings = {
        "text.parse_math": False,  # a class named $x$ is not mathematics
        "text.usetex": False,
        "svg.fonttype": "none",  # the browser draws the text, in any script
        "pdf.fonttype": 42,
        "font.family": ["DejaVu Sans", *sorted(set(WIDE_FONTS) & set(get_font_names())), "sans-serif"],
        "font.size": 9,
        "axes.titlesize": 9.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler(color=COLOURS),
        "figure.constrained_layout.use": True,
        "legend.frameon": False,
    }
    with mpl.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def short(text: object, most: int = 24) -> str:
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def rendered(figure: Figure, file_format: str) -> bytes:
    out = io.BytesIO()
    figure.savefig(out, format=file_format, dpi=200, bbox_inches="tight")
    return out.getvalue()
