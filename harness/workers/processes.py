"""Child processes that never outlive the command."""

import contextlib
import os
import signal
import subprocess
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from harness.workers.jobs import Job

POLL_SECONDS = 0.05
"""How often a wait looks whether the user has stopped the command."""


@dataclass(frozen=True)
class Ended:
    """The exit code of a process, and its standard output and error together."""

    exit_code: int
    output: str


@contextlib.contextmanager
def process_group(
    command: Sequence[str],
    log: IO[bytes],
    cwd: Path | None = None,
    variables: Mapping[str, str] | None = None,
    pipes: Sequence[int] = (),
    output: int | None = None,
) -> Iterator["subprocess.Popen[bytes]"]:
    """Start `command`, with its output going to `log`. On leaving, kill it and everything that it started.

    If its standard output goes to the file descriptor `output` instead, it also gets our standard input.
    """
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL if output is None else None,
        stdout=log if output is None else output,
        stderr=log,
        cwd=cwd,
        env=variables,
        pass_fds=pipes,
        start_new_session=True,
    ) as process:
        kill = weakref.finalize(process, _kill_group, process.pid)  # Also at exit, should this thread be left behind.
        try:
            yield process
        finally:
            kill()


def _kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def run_to_end(
    command: Sequence[str], job: Job, cwd: Path | None = None, variables: Mapping[str, str] | None = None
) -> Ended:
    """Run `command` until it ends, or raise CancelledError if the user stops it first."""
    with tempfile.TemporaryFile() as log, process_group(command, log, cwd, variables) as process:
        while process.poll() is None:
            job.cancelled.wait(POLL_SECONDS)
            job.check_cancelled()
        log.seek(0)
        return Ended(process.returncode, log.read().decode(errors="replace"))


def last_lines(text: str, count: int = 12) -> str:
    """Return the end of a program's output, where it says what went wrong."""
    return "\n".join(text.strip().splitlines()[-count:])
