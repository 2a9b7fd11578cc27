"""Finds images that show the same piece of surface. The method is described in docs/duplicates.md."""

from texframe.data.duplicates.search import find_copies
from texframe.data.duplicates.signatures import SIGNATURE_BYTES, signature

__all__ = ["SIGNATURE_BYTES", "find_copies", "signature"]
