"""Classifiers that end up as plain arrays."""
