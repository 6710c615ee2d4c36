"""Putting requests to models: what to ask, the calls that ask it, and the frozen run that comes back."""
