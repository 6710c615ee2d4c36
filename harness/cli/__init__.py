"""Argument parsing and exit codes, one file a command. Internal."""
