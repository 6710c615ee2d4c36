"""The state of glibc's allocator, which would otherwise depend on the benchmarks that a process ran before.

It gets a block above some size from the system, at the cost of a page fault for each page. That size grows as a process
frees such blocks. And on Python 3.11, TF 2.22 fixes it at 128 KiB once any dataset runs a generator.
"""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGEST_MMAP_THRESHOLD = 32 << 20
_USERS_SETTINGS = ("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_", "GLIBC_TUNABLES")


def reset() -> None:
    """Give back the free memory, and set the thresholds to where a long-lived process takes them."""
    if platform.libc_ver()[0] != "glibc" or any(name in os.environ for name in _USERS_SETTINGS):
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_MMAP_THRESHOLD)
    libc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_MMAP_THRESHOLD)
    libc.malloc_trim(0)
