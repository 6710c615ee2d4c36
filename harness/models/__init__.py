"""A user's SavedModel: reading it, making inputs, running it and comparing it. Internal."""
