"""Threads, clusters, progress, kernel builds, files and caches."""
