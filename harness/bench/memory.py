"""The most memory that this process has held."""

import contextlib
import re
import resource
import sys
from pathlib import Path


def reset_peak() -> int:
    """Return the peak in bytes, after lowering it to what is resident now where Linux allows that."""
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
    return peak()


def peak() -> int:
    """Return the most bytes that have been resident since `reset_peak`."""
    with contextlib.suppress(OSError):
        if high_water_mark := re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text()):
            return int(high_water_mark[1]) * 1024
    most = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if sys.platform == "darwin":
        return most
    return most * 1024
