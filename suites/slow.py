"""Leaving the slow rows of a table to `--full`."""

import pytest


def with_slow(names, *slow):
    """Return `names` as parameters, of which those in `slow` have the marker `full`."""
    assert set(slow) <= set(names), "A slow row is not in the table."
    return [pytest.param(name, marks=[pytest.mark.full] if name in slow else []) for name in names]
