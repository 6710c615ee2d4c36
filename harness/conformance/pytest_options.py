"""The options with which the harness starts pytest."""

import os
from collections.abc import Iterable
from pathlib import Path

# The supervisor reports failures and stacks itself, and a run leaves no files behind.
SUPERVISED = ("-p", "no:cacheprovider", "-p", "no:faulthandler", "--tb=line", "--continue-on-collection-errors")


def isolated(suites: Path, implementations: Iterable[str] = ()) -> list[str]:
    """Return the options for running `suites` with no settings from the folders around them."""
    return [
        *SUPERVISED,
        *("-c", os.devnull, f"--rootdir={suites}", f"--confcutdir={suites}", "--import-mode=importlib"),
        *(f"--impl={name}" for name in implementations),
    ]


def keyword(expression: str) -> list[str]:
    """Return `-k` with its expression, which a space keeps from being taken for an option."""
    return ["-k", f" {expression}"]
