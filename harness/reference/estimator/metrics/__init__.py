"""Metrics: as ops in a graph, as running sums, and as records in event files."""
