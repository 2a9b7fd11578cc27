"""The experiments of the two papers, as uses of the evaluation engine."""
