"""Keeping the workers for models from one command to the next, so that TensorFlow is imported only once."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeVar, cast
from unittest import mock

from harness.models.worker.messages import Ready, Start
from harness.workers import supervisor
from harness.workers.jobs import Job
from harness.workers.worker_process import Launch, Worker, start_worker

Message = TypeVar("Message")


class _ReusedWorker:
    """Says `Ready` again to each new supervisor, and knows whether it has answered its last order."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._has_greeted = False
        self.is_busy = False

    def order(self, order: object) -> None:
        self.is_busy = True
        self._worker.order(order)

    def receive(self, kind: type[Message], timeout: float) -> Message:
        if kind is Ready and self._has_greeted:
            return cast(Message, Ready())
        self.is_busy = True
        message = self._worker.receive(kind, timeout)
        self._has_greeted, self.is_busy = True, False
        return message


@contextlib.contextmanager
def reusing_workers() -> Iterator[None]:
    """A block in which the supervisor takes a model's worker from those that are idle. They end with the block."""
    idle: defaultdict[str, list[_ReusedWorker]] = defaultdict(list)

    @contextlib.contextmanager
    def take_worker(launch: Launch, job: Job) -> Iterator[Worker | _ReusedWorker]:
        if not isinstance(launch.request, Start) or launch.request.imports:  # An import can change anything.
            with start_worker(launch, job) as own_worker:
                yield own_worker
            return
        environment = launch.environment
        alike = idle[repr((environment.python, environment.layers, environment.variables(), launch.request))]
        worker = alike.pop() if alike else _ReusedWorker(started.enter_context(start_worker(launch, job)))
        yield worker
        if not worker.is_busy:
            alike.append(worker)

    with contextlib.ExitStack() as started, mock.patch.object(supervisor, "start_worker", take_worker):
        yield
