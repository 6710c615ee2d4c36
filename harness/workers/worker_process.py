"""Starting a worker in an environment, and hearing from it. `channel` is the worker's own end."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

from harness.results.errors import HarnessError
from harness.results.faults import Fault
from harness.results.status import Status
from harness.workers.channel import Message, expect, send
from harness.workers.environment import Environment
from harness.workers.jobs import Job
from harness.workers.processes import POLL_SECONDS, process_group

START_SECONDS = 300.0
"""How long a worker may take to import TensorFlow and send its first message."""

_MAIN = Path(__file__).with_name("worker_main.py")
_SECONDS_TO_PRINT_A_STACK = 0.3
_LOG_LINES_SHOWN = 30
_LOG_NOISE = ("/_pytest/", "/pluggy/", "Extension modules:")
_VARIABLES_THAT_CHANGE_CASES = ("PYTEST_", "TF_USE_LEGACY_KERAS", "TF_CONFIG")


class WorkerLostError(HarnessError):
    """A worker died, went silent or gave up. `status` says which, and the message has its last words."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Launch:
    """How to start a worker: `module.serve` is called with `request`, in `environment`.

    Attributes:
        runs_users_tests: Whether pytest gets all of the user's environment variables, and loads the installed plugins.
        output: The file descriptor for its standard output, if the user is to see it and to answer on ours.
    """

    environment: Environment
    module: str
    request: object = None
    cwd: Path | None = None
    runs_users_tests: bool = False
    output: int | None = None


@dataclass(frozen=True)
class Worker:
    """A running worker."""

    _process: "subprocess.Popen[bytes]"
    _messages: Connection
    _orders: Connection
    _log: Path
    _job: Job

    def order(self, order: object) -> None:
        """Send it an order. If it has died, the next `receive` says how."""
        with contextlib.suppress(BrokenPipeError):
            send(self._orders, order)

    def receive(self, kind: type[Message], timeout: float) -> Message:
        """Return its next message, which must be of `kind`. Where several kinds may come, give their base class.

        Raises:
            WorkerLostError: It died, raised an error, or sent nothing for `timeout` seconds.
            CancelledError: The user stopped the command.
        """
        message = self._next_message(timeout)
        if isinstance(message, Fault):
            raise WorkerLostError(message.status, message.detail)
        return expect(message, kind)

    def _next_message(self, timeout: float) -> object:
        deadline = time.monotonic() + timeout
        while True:
            self._job.check_cancelled()
            exit_code = self._process.poll()  # Before the pipe is read, so that its last message is not missed.
            try:
                if self._messages.poll(POLL_SECONDS):
                    return self._messages.recv()
            except (EOFError, OSError):  # It closed the pipe, and is about to exit.
                time.sleep(POLL_SECONDS)
            if exit_code is not None:
                raise WorkerLostError(Status.CRASHED, f"The worker {_ending(exit_code)}.\n{self._last_words()}")
            if time.monotonic() > deadline:
                raise WorkerLostError(Status.TIMED_OUT, f"No answer in {timeout:g} s (see --timeout).\n{self._stack()}")

    def _stack(self) -> str:
        self._process.send_signal(signal.SIGUSR1)
        time.sleep(_SECONDS_TO_PRINT_A_STACK)
        return self._last_words()

    def _last_words(self) -> str:
        """Return the end of its log, without the frames of pytest that stand under every stack."""
        lines = self._log.read_text(errors="replace").splitlines()
        kept = [line for line in lines if line and not any(noise in line for noise in _LOG_NOISE)]
        return "\n".join(kept[-_LOG_LINES_SHOWN:])


@contextlib.contextmanager
def start_worker(launch: Launch, job: Job) -> Iterator[Worker]:
    """Start a worker. On leaving, kill it and all that it started, and delete its temporary files."""
    with contextlib.ExitStack() as stack:
        folder = tempfile.TemporaryDirectory(prefix="tfharness-", ignore_cleanup_errors=True)
        scratch = Path(stack.enter_context(folder))
        log = stack.enter_context((scratch / "log").open("wb"))
        messages, its_messages = Pipe(duplex=False)
        its_orders, orders = Pipe(duplex=False)
        stack.enter_context(messages)
        stack.enter_context(orders)
        with its_messages, its_orders:
            pipes = (its_messages.fileno(), its_orders.fileno())
            environment = launch.environment
            command = [environment.python, "-B", _MAIN, launch.module, *pipes, *environment.folders()]
            variables = _variables(scratch, launch.runs_users_tests) | environment.variables()
            group = process_group([str(word) for word in command], log, launch.cwd, variables, pipes, launch.output)
            process = stack.enter_context(group)
        worker = Worker(process, messages, orders, scratch / "log", job)
        worker.order(launch.request)
        yield worker


def _ending(exit_code: int) -> str:
    if exit_code < 0:
        return f"was killed by signal {-exit_code} ({signal.strsignal(-exit_code)})"
    return f"exited with code {exit_code}"


def _variables(scratch: Path, runs_users_tests: bool) -> dict[str, str]:
    """Return a worker's environment variables. Our own work does without those that would change what it means."""
    users = dict(os.environ)
    if not runs_users_tests:
        users = {name: value for name, value in users.items() if not name.startswith(_VARIABLES_THAT_CHANGE_CASES)}
        users["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return {
        "TF_CPP_MIN_LOG_LEVEL": "2",
        **users,
        "KERAS_BACKEND": "tensorflow",
        "TMPDIR": str(scratch),
        "HYPOTHESIS_STORAGE_DIRECTORY": str(scratch / "hypothesis"),
    }
