"""Honest accuracy: draws, studies and their results."""
