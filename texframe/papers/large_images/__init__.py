"""Gadermayr and Uhl: splitting large images into parts."""
