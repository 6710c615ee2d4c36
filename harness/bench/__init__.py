"""Timing two sides in turns, and saying whether they differ. Internal."""
