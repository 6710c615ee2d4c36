"""Running a command's jobs side by side, until they end or the user stops them."""

import contextlib
import signal
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from harness.results.errors import CancelledError

DONE = "done"
"""The last state that each job announces."""

ShowState: TypeAlias = Callable[[str, str], None]
"""Shows the user a job's name and its state."""

_Value = TypeVar("_Value")
_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_TO_WIND_UP = 3.0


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

        A stop signal cancels the jobs. A function that wants its work so far reported catches its own errors.

        Raises:
            KeyboardInterrupt: A job was cancelled, and did not end within seconds.
        """
        futures: dict[str, Future[_Value]] = {name: Future() for name in jobs}
        with on_stop_signals(self._cancelled.set), self.display() as show:
            waiting = deque((jobs[name], Job(name, show, self._cancelled), futures[name]) for name in jobs)
            for _ in range(min(self.at_a_time, len(jobs))):
                # A daemon, unlike an executor's thread, cannot keep the command from exiting.
                threading.Thread(target=_run_jobs, args=(waiting,), daemon=True).start()
            self._wait_for(futures.values())
        return {name: future.result() for name, future in futures.items()}

    def _wait_for(self, futures: Collection[Future[Any]]) -> None:
        while not self.was_interrupted:
            if not wait(futures, _SECONDS_BETWEEN_LOOKS).not_done:
                return
        if wait(futures, _SECONDS_TO_WIND_UP).not_done:
            raise KeyboardInterrupt  # Its processes and temporary folders are registered to go at exit.


@contextlib.contextmanager
def on_stop_signals(react: Callable[[], None]) -> Iterator[None]:
    """Call `react` on SIGINT, SIGTERM and SIGHUP. Under `nohup` the last stays ignored."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    with contextlib.ExitStack() as stack:
        for number in numbers:
            previous_handler = signal.signal(number, lambda *_: react())
            stack.callback(signal.signal, number, previous_handler)
        yield


def _run_jobs(waiting: deque[tuple[Callable[[Job], _Value], Job, Future[_Value]]]) -> None:
    while True:
        try:
            function, job, future = waiting.popleft()
        except IndexError:
            return
        try:
            future.set_result(_run_job(function, job))
        except BaseException as error:
            future.set_exception(error)


def _run_job(function: Callable[[Job], _Value], job: Job) -> _Value:
    try:
        return function(job)
    finally:
        job.announce(DONE)
