"""Runtimes, their environments, and starting a worker in one. Internal."""
