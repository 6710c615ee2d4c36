"""Putting requests to models: what to ask, the worker that asks it, and what came back."""
