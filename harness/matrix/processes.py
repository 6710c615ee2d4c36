"""Child processes that never outlive the command."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from typing import Any

POLL_SECONDS = 0.05


class CancelledError(Exception):
    """The user stopped the command."""


def check_cancelled(cancelled: threading.Event) -> None:
    if cancelled.is_set():
        raise CancelledError


@contextlib.contextmanager
def process_group(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Start `command`; on leaving, kill it and everything that it started."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def run_to_end(command: Sequence[str], cancelled: threading.Event, **options: Any) -> tuple[int, str]:
    """The exit code and all the output of `command`."""
    with tempfile.TemporaryFile() as log, process_group(command, stdout=log, stderr=log, **options) as process:
        while process.poll() is None:
            cancelled.wait(POLL_SECONDS)
            check_cancelled(cancelled)
        log.seek(0)
        return process.returncode, log.read().decode(errors="replace")


def last_lines(text: str, count: int = 12) -> str:
    return "\n".join(text.strip().splitlines()[-count:])
