"""The benchmarks of a calibration. On the slowed side, some do a known share more of the same work."""

import os

SLOWED_VARIABLE = "HARNESS_SLOWED"
COPIES_VARIABLE = "HARNESS_COPIES"


def amount(usual: int, percent: int) -> int:
    """Return `usual` on the baseline, and that many percent more on the slowed side."""
    if os.environ.get(SLOWED_VARIABLE):
        return usual * (100 + percent) // 100
    return usual
