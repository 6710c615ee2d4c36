"""Running a command's jobs side by side, until they end or the user stops them."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

from harness.results.errors import CancelledError

DONE = "done"
"""The last state that each job announces."""

ShowState: TypeAlias = Callable[[str, str], None]
"""Shows the user a job's name and its state."""

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Job:
    """What running work is given: a way to say what it is doing, and to learn that it should stop."""

    name: str = ""
    show: ShowState = lambda name, state: None
    cancelled: threading.Event = field(default_factory=threading.Event)

    def announce(self, state: str) -> None:
        """Tell the user what the job is doing. A state that starts with a digit is a count, and may be skipped."""
        self.show(self.name, state)

    def check_cancelled(self) -> None:
        """Raise CancelledError if the user has stopped the command."""
        if self.cancelled.is_set():
            raise CancelledError


def _no_display() -> contextlib.AbstractContextManager[ShowState]:
    return contextlib.nullcontext(lambda name, state: None)


@dataclass(frozen=True)
class Scheduler:
    """Runs up to `at_a_time` jobs at once, and shows their states on `display`."""

    at_a_time: int = 1
    display: Callable[[], contextlib.AbstractContextManager[ShowState]] = _no_display
    _cancelled: threading.Event = field(default_factory=threading.Event)

    @property
    def was_interrupted(self) -> bool:
        """Whether the user stopped the command while a job ran."""
        return self._cancelled.is_set()

    def run(self, jobs: Mapping[str, Callable[[Job], _Value]]) -> dict[str, _Value]:
        """Call each function with a Job, and return what each returned, by name.

        Ctrl-C and SIGTERM cancel the jobs. A function that wants its work so far reported catches its own errors.
        """
        with self._cancel_on_signals(), self.display() as show, ThreadPoolExecutor(self.at_a_time) as pool:
            futures = {}
            for name, function in jobs.items():
                futures[name] = pool.submit(_run_job, function, Job(name, show, self._cancelled))
            return {name: future.result() for name, future in futures.items()}

    @contextlib.contextmanager
    def _cancel_on_signals(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for number in (signal.SIGINT, signal.SIGTERM):
                previous_handler = signal.signal(number, lambda *_: self._cancelled.set())
                stack.callback(signal.signal, number, previous_handler)
            yield


def _run_job(function: Callable[[Job], _Value], job: Job) -> _Value:
    try:
        return function(job)
    finally:
        job.announce(DONE)
