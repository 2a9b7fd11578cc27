"""Speed and memory beside the fastest peers. Run ``python -m benchmarks --help`` from the repository's root."""
