"""The states of a command's jobs, on standard error: a live table on a terminal, and plain lines in a log."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

from harness.workers.jobs import DONE, Scheduler, ShowState

_SECONDS_BETWEEN_COUNTS = 20


def scheduler(at_a_time: int = 1) -> Scheduler:
    """Return a scheduler that shows its jobs' progress."""
    return Scheduler(at_a_time, _display)


@contextlib.contextmanager
def _display() -> Iterator[ShowState]:
    console = Console(stderr=True, markup=False, highlight=False)
    if not console.is_terminal:
        yield _Log(console).show
        return
    columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=console) as progress:
        yield _LiveTable(progress).show


@dataclass
class _LiveTable:
    progress: Progress
    rows: dict[str, TaskID] = field(default_factory=dict)

    def show(self, name: str, state: str) -> None:
        if name not in self.rows:
            if state == DONE:  # It never had anything to say.
                return
            self.rows[name] = self.progress.add_task(name, total=1)
        self.progress.update(self.rows[name], description=f"{name} {state}", completed=state == DONE)


@dataclass
class _Log:
    """Prints a line for each new stage of a job, and now and then for a count within one."""

    console: Console
    stages: dict[str, str] = field(default_factory=dict)
    printed_at: dict[str, float] = field(default_factory=dict)

    def show(self, name: str, state: str) -> None:
        if state == DONE and self.stages.get(name, DONE) == DONE:  # It never had anything to say, or has ended.
            return
        stage = state
        if state[0].isdigit():
            stage = "counting"
        if stage == self.stages.get(name) and time.monotonic() - self.printed_at[name] < _SECONDS_BETWEEN_COUNTS:
            return
        self.printed_at[name] = time.monotonic()
        self.stages[name] = stage
        self.console.print(f"{name}: {state}")
