"""What the benchmarks share."""

import os
from pathlib import Path

import pytest


def sizes(usual, *large):
    """The usual size, and for --full the large ones, by default ten times it."""
    full = [pytest.param(size, marks=pytest.mark.full) for size in large or [10 * usual]]
    return pytest.mark.parametrize("size", [usual, *full])


def bytes_in(folder):
    return sum(path.stat().st_size for path in Path(os.fsdecode(folder)).rglob("*") if path.is_file())
