"""`bench --model`: a user's SavedModel as benchmarks."""
