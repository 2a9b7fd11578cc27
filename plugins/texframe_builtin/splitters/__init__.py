"""Ways to deal an image's codes into parts."""
