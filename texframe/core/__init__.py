"""What a component is, and how it is named, found and built."""
