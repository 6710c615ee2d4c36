"""Running one job for each runtime, with progress, until they end or the user stops them."""

import contextlib
import functools
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

Job = Callable[[Callable[[str], None], threading.Event], None]
_SECONDS_BETWEEN_LINES = 20


def run_jobs(jobs: Mapping[str, Job], at_a_time: int) -> bool:
    """Each job gets a way to announce its state, and an event that tells it to stop. False if interrupted."""
    cancelled = threading.Event()
    with _cancel_on_signals(cancelled), _progress() as announce, ThreadPoolExecutor(at_a_time) as pool:
        futures = [pool.submit(job, functools.partial(announce, name), cancelled) for name, job in jobs.items()]
        for future in futures:
            future.result()
    return not cancelled.is_set()


@contextlib.contextmanager
def _cancel_on_signals(cancelled: threading.Event) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: cancelled.set()))
        yield


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[str, str], None]]:
    console = Console(stderr=True, markup=False, highlight=False)
    if not console.is_terminal:
        yield functools.partial(_log_line, console, {})
        return
    with Progress(SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}"), console=console) as progress:
        task = functools.cache(lambda name: progress.add_task(name, total=1))
        yield lambda name, state: progress.update(task(name), description=f"{name} {state}", completed=state == "done")


def _log_line(console: Console, last: dict[str, tuple[str, float]], name: str, state: str) -> None:
    """A line for each new stage, and now and then for a count within one."""
    stage = "counting" if state[0].isdigit() else state
    previous, when = last.get(name, ("", 0.0))
    if stage != previous or time.monotonic() - when > _SECONDS_BETWEEN_LINES:
        last[name] = stage, time.monotonic()
        console.print(f"{name}: {state}")
