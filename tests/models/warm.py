"""Running commands in the tests' own process, on workers that have already imported TensorFlow.

That import is most of what a command about a small model costs. tests/install and tests/manual run the real command.
"""

import atexit
import contextlib
import io
import os
from collections import defaultdict
from unittest import mock

import pytest

from harness.cli.main import main
from harness.models.worker.messages import Ready, Start
from harness.workers import supervisor
from harness.workers.worker_process import Worker, start_worker

from ..projects import Finished, Project

_idle = defaultdict(list)
_started = contextlib.ExitStack()
atexit.register(_started.close)


class _ReusedWorker:
    """Says `Ready` again to each new supervisor, and knows whether it has answered its last order."""

    def __init__(self, worker: Worker):
        self.worker, self.has_greeted, self.is_busy = worker, False, False

    def order(self, order):
        self.is_busy = True
        self.worker.order(order)

    def receive(self, kind, timeout):
        if kind is Ready and self.has_greeted:
            return Ready()
        self.is_busy = True
        message = self.worker.receive(kind, timeout)
        self.has_greeted, self.is_busy = True, False
        return message


@contextlib.contextmanager
def _reusing(launch, job):
    if not isinstance(launch.request, Start) or launch.request.imports:  # An import can change anything.
        with start_worker(launch, job) as worker:
            yield worker
        return
    environment = launch.environment
    idle = _idle[repr((environment.python, environment.layers, environment.variables(), launch.request))]
    worker = idle.pop() if idle else _ReusedWorker(_started.enter_context(start_worker(launch, job)))
    yield worker
    if not worker.is_busy:
        idle.append(worker)


def reusing_workers():
    """A block in which the supervisor takes a model's worker from those that are idle."""
    return mock.patch.object(supervisor, "start_worker", _reusing)


class WarmProject(Project):
    """A user's folder. A worker's current folder may be another project's, so a test that needs it uses `run_cold`."""

    def __init__(self, folder):
        super().__init__(folder, dict(os.environ))

    run_cold = Project.run

    def run(self, *words):
        out, err = io.StringIO(), io.StringIO()
        with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            patch.chdir(self.folder)
            patch.delenv("HARNESS_TF", raising=False)
            code = main([str(word) for word in words])
        assert "Traceback" not in err.getvalue()
        return Finished(int(code), out.getvalue(), err.getvalue())
