"""Metrics: running summaries of the samples of a run. Each built-in one has a file."""
