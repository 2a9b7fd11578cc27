"""Opens volumes, with their masks and labelled regions, and streams them in slabs."""
