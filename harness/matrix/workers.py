"""Starting a worker in an environment, and hearing from it.

A worker is a module with `serve(request, send, receive)`. What it sends arrives here as an event, and what it
receives is an order.
"""

import contextlib
import json
import os
import selectors
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.matrix.environments import Environment
from harness.matrix.jobs import Job
from harness.matrix.processes import POLL_SECONDS, process_group
from harness.results.errors import BadInputError, EnvironmentFailedError

BOOTSTRAP = Path(__file__).with_name("bootstrap.py")


class WorkerLostError(Exception):
    """A worker died or went silent. `status` says which, and the message has its last words."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Worker:
    _process: "subprocess.Popen[bytes]"
    _events: selectors.BaseSelector
    _orders: int
    _log: Path
    _cancelled: threading.Event
    _unread: bytearray = field(default_factory=bytearray)

    def order(self, **order: Any) -> None:
        with contextlib.suppress(BrokenPipeError):  # `receive` says how it died.
            os.write(self._orders, json.dumps(order).encode() + b"\n")

    def receive(self, timeout: float) -> dict[str, Any]:
        deadline = time.monotonic() + timeout
        while (end := self._unread.find(b"\n")) < 0:
            Job(cancelled=self._cancelled).check_cancelled()
            exited = self._process.poll() is not None
            if self._read():
                continue
            if exited:
                raise WorkerLostError("crashed", f"The worker {_ending(self._process.returncode)}.\n{self._said()}")
            if time.monotonic() > deadline:
                raise WorkerLostError("timed_out", f"No answer in {timeout:g} s (see --timeout).\n{self._stack()}")
        event = json.loads(self._unread[:end])
        del self._unread[: end + 1]
        if event["event"] == "stopped":
            raise (BadInputError if event["status"] == BadInputError.status else EnvironmentFailedError)(
                event["detail"]
            )
        return event

    def _read(self) -> bool:
        for key, _ in self._events.select(POLL_SECONDS):
            if chunk := os.read(key.fd, 1 << 16):
                self._unread += chunk
                return True
            self._events.unregister(key.fd)
        return False

    def _stack(self) -> str:
        self._process.send_signal(signal.SIGUSR1)
        time.sleep(0.3)
        return self._said()

    def _said(self) -> str:
        """The end of the log, less the frames of pytest that stand under every stack."""
        noise = ("/_pytest/", "/pluggy/", "Extension modules:")
        lines = self._log.read_text(errors="replace").splitlines()
        return "\n".join([line for line in lines if line and not any(word in line for word in noise)][-30:])


def _ending(code: int) -> str:
    return f"was killed by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"


@contextlib.contextmanager
def start_worker(
    environment: Environment, module: str, request: dict[str, Any], cancelled: threading.Event, cwd: Path | None = None
) -> Iterator[Worker]:
    with contextlib.ExitStack() as stack:
        scratch = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="tfharness-", ignore_cleanup_errors=True))
        )
        (scratch / "request.json").write_text(json.dumps(request))
        events, events_end = os.pipe()
        lifeline_end, lifeline = os.pipe()  # Closes when this process dies, however it dies.
        stack.callback(os.close, events)
        stack.callback(os.close, lifeline)
        command = [environment.python, "-B", BOOTSTRAP, module, scratch / "request.json", events_end, lifeline_end]
        log = stack.enter_context((scratch / "log").open("wb"))
        try:
            process = stack.enter_context(
                process_group(
                    [str(word) for word in (*command, environment.tools) if word is not None],
                    log,
                    pipes=(events_end, lifeline_end),
                    variables=_variables(scratch),
                    cwd=cwd,
                )
            )
        finally:
            os.close(events_end)
            os.close(lifeline_end)
        selector = stack.enter_context(selectors.DefaultSelector())
        selector.register(events, selectors.EVENT_READ)
        yield Worker(process, selector, lifeline, scratch / "log", cancelled)


def _variables(scratch: Path) -> dict[str, str]:
    """The user's variables, less those that would change which cases run or what they mean."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "TF_USE_LEGACY_KERAS", "TF_CONFIG"))}
    fixed = {"KERAS_BACKEND": "tensorflow", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "TMPDIR": str(scratch)}
    return {"TF_CPP_MIN_LOG_LEVEL": "2", **kept, **fixed, "HYPOTHESIS_STORAGE_DIRECTORY": str(scratch / "hypothesis")}
