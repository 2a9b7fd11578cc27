"""Finds defects as places that are unlike any place of the good images."""
