"""What the benchmarks share."""

import os
from pathlib import Path

import pytest


def sizes(usual, *large, slow=True):
    """The usual size and ten times it. A slow one runs only with --full."""
    marks = [pytest.mark.full] if slow else []
    return pytest.mark.parametrize(
        "size", [usual, *(pytest.param(size, marks=marks) for size in large or [10 * usual])]
    )


def bytes_in(folder):
    return sum(path.stat().st_size for path in Path(os.fsdecode(folder)).rglob("*") if path.is_file())
