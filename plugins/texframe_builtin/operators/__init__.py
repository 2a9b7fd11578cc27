"""Local pattern operators."""
