"""A reader for each image format."""
