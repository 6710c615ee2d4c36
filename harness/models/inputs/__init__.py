"""The requests that a model is called with: generated from what its graph does, or read from a file."""
