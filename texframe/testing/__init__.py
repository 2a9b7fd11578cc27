"""Conformance checks for plugin authors. Each raises AssertionError with the reason."""

from texframe.testing.learners import check_classifier, check_selector
from texframe.testing.operators import check_operator
from texframe.testing.readers import check_reader
from texframe.testing.splitters import check_splitter

__all__ = ["check_classifier", "check_operator", "check_reader", "check_selector", "check_splitter"]
