"""What the benchmarks share."""

import contextlib
import os
from pathlib import Path

import pytest

from harness.bench.clocks import DerivedTimer


def sizes(usual, *large, slow=True):
    """The usual size and ten times it. A slow one runs only with --full."""
    marks = [pytest.mark.full] if slow else []
    return pytest.mark.parametrize(
        "size", [usual, *(pytest.param(size, marks=marks) for size in large or [10 * usual])]
    )


def bytes_in(folder):
    return sum(path.stat().st_size for path in Path(os.fsdecode(folder)).rglob("*") if path.is_file())


class Clock(DerivedTimer):
    """A timer for pytest-benchmark that stands still during the user's own code."""

    paused_for = 0.0

    def __call__(self):
        return self.now() - self.paused_for

    @contextlib.contextmanager
    def paused(self):
        start = self.now()
        yield
        self.paused_for += self.now() - start
