"""Feature selection by relevance and redundancy."""
