"""The one way to compare nested tensors and explain a mismatch. Internal."""
