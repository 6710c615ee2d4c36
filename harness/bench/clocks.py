"""The two clocks that a benchmark can be judged by, and what tells which of them suits it."""

import contextlib
import cProfile
import enum
import hashlib
import math
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

CAN_PIN = hasattr(os, "sched_setaffinity")
"""Whether this system lets a process choose its core. Linux does."""

_MOST_TIMING_CORES = 2  # Each has a pair of workers, and each worker holds a TensorFlow in memory.
_THREADS = Path("/proc/self/task")
_FILLER = b"x" * (1 << 20)


class Clock(str, enum.Enum):
    """How the two sides of a benchmark are timed."""

    WALL = "wall"  # They take turns, and each has the whole machine.
    CPU = "cpu"  # They run at once on one core, and so meet the same noise. It cannot see waiting or parallelism.


class DerivedTimer:
    """The base of a benchmark's own timer that works on either clock, as it reads the time only through `now`.

    It calls `note_running` whenever it stops or starts, so that a profile holds just the work that it times.
    """

    now: Callable[[], float] = time.perf_counter
    profiler: cProfile.Profile | None = None

    def note_running(self, is_running: bool) -> None:
        """Stop or start the profiler, if one is at work."""
        if self.profiler and is_running:
            self.profiler.enable()
        elif self.profiler:
            self.profiler.disable()


class PausableTimer(DerivedTimer):
    """A timer for pytest-benchmark that stands still while it is paused."""

    _paused_for = 0.0

    def __call__(self) -> float:
        return self.now() - self._paused_for

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Leave out the time of the work that is done inside."""
        self.note_running(False)
        start = self.now()
        yield
        self._paused_for += self.now() - start
        self.note_running(True)


@contextlib.contextmanager
def following(timer: Callable[[], float], profiler: cProfile.Profile) -> Iterator[None]:
    """Have a profiler stop and start with a timer, if that is one of ours."""
    if not isinstance(timer, DerivedTimer):
        yield
        return
    timer.profiler = profiler
    try:
        yield
    finally:
        timer.profiler = None


def timing_cores() -> list[int]:
    """Return the cores that pairs are timed on: the first few that this process may run on."""
    if not CAN_PIN:
        return []
    return sorted(os.sched_getaffinity(0))[:_MOST_TIMING_CORES]


@contextlib.contextmanager
def pinned_to(core: int) -> Iterator[None]:
    """Keep every thread of this process on one core."""
    cores = os.sched_getaffinity(0)
    _move_threads({core})
    try:
        yield
    finally:
        _move_threads(cores)


def move_to(core: int) -> None:
    """Move the calling thread to a core, and leave it free to move on."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    os.sched_setaffinity(0, cores)


def keep_the_core_busy(until: Callable[[], bool]) -> None:
    """Compete for the core and its cache. Left alone, the slower side would speed up and hide some of its loss."""
    while not until():
        hashlib.sha256(_FILLER)  # It lets go of the interpreter's lock, which the thread that hears orders needs.


def _move_threads(cores: set[int]) -> None:
    for thread in _THREADS.iterdir():
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), cores)


class Demand:
    """How many cores some work wants, on average: 1 for a plain computation, less if it waits, more with threads.

    Time spent in the queue for a core counts, so other work on the machine does not lower it.
    """

    cores = math.nan
    cpu_seconds = math.nan

    @contextlib.contextmanager
    def measured(self) -> Iterator[None]:
        """Set `cores` and `cpu_seconds` from the work that is done inside."""
        queued_before = _seconds_in_queue()
        wall_at_start, cpu_at_start = time.perf_counter(), time.process_time()
        yield
        cpu, wall = time.process_time() - cpu_at_start, time.perf_counter() - wall_at_start
        queued = sum(seconds - queued_before.get(thread, 0) for thread, seconds in _seconds_in_queue().items())
        self.cores, self.cpu_seconds = (cpu + queued) / wall, cpu


def _seconds_in_queue() -> dict[str, float]:
    """Return, by thread, how long it has been ready to run while other work had the cores."""
    seconds = {}
    for thread in _THREADS.glob("*"):
        with contextlib.suppress(OSError):  # The thread has ended, or the kernel keeps no such figure.
            _, nanoseconds, _ = (thread / "schedstat").read_text().split()
            seconds[thread.name] = int(nanoseconds) / 1e9
    return seconds
