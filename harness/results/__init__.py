"""The result format and its store. Internal."""
