"""The named recipes."""

from dataclasses import replace

from texframe import Recipe, get_registry

NEURAL = Recipe("neural", classifier="lda")
# Each cell must describe its own place alone, so neither the class token nor the crops' means are mixed in.
DEFECTS = Recipe("neural:class_token=false:size=308:crops=0", classifier="lda")


def hybrid() -> Recipe:
    """The default patterns and the network, each with its own classifier."""
    patterns = get_registry().create("recipe", "patterns")
    return replace(patterns, operator=f"{patterns.operator}|{NEURAL.operator}")
