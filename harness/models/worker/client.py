"""The command's end of the worker for models."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from harness.models.loaders import LoaderError
from harness.models.worker.messages import Order, Ready, Reply, Start
from harness.results.faults import Fault
from harness.workers.channel import expect
from harness.workers.environment import Environment
from harness.workers.jobs import Job
from harness.workers.supervisor import supervise
from harness.workers.worker_process import START_SECONDS, Launch, Worker, WorkerLostError

_Reply = TypeVar("_Reply", bound=Reply)
_Outcome = TypeVar("_Outcome")


class ModelError(Exception):
    """TensorFlow refused an order about a model. The message is its own."""


def launch_in(environment: Environment, imports: Sequence[str] = ()) -> Launch:
    """Return how to start the worker there, with only the packages that the user would have."""
    return Launch(environment, "harness.models.worker.main", Start(list(imports), environment.unrequested))


@dataclass(frozen=True, eq=False)
class ModelWorker:
    """A worker that is ready. `timeout` is the seconds that it may take over one order."""

    worker: Worker
    timeout: float

    @classmethod
    def when_ready(cls, worker: Worker, timeout: float) -> "ModelWorker":
        """Wait for a worker that has just been started."""
        worker.receive(Ready, START_SECONDS)
        return cls(worker, timeout)

    def ask(self, order: Order) -> Reply:
        """Return the reply to an order, which may be an error. Raise LoaderError if no request can be answered."""
        self.worker.order(order)
        reply = self.worker.receive(Reply, self.timeout)
        if reply.fault:
            raise LoaderError(reply.fault.status, *reply.fault.findings)
        return reply

    def demand(self, order: Order, kind: type[_Reply]) -> _Reply:
        """Return the reply to an order, or raise ModelError if it is an error."""
        reply = self.ask(order)
        if reply.error:
            raise ModelError(reply.error)
        return expect(reply, kind)


@dataclass
class Tasks(Generic[_Outcome]):
    """Work for the supervisor: named functions, each of which is called with one `ModelWorker` for each launch.

    `outcomes` has what each returned, or the fault that it ended in.
    """

    worker_launches: Sequence[Launch]
    timeout: float
    waiting: deque[tuple[str, Callable[..., _Outcome]]] = field(default_factory=deque)
    outcomes: dict[str, _Outcome | Fault] = field(default_factory=dict)
    _workers: list[ModelWorker] = field(default_factory=list)

    def launches(self) -> Sequence[Launch]:
        return self.worker_launches

    def greet(self, workers: Sequence[Worker]) -> None:
        self._workers = [ModelWorker.when_ready(worker, self.timeout) for worker in workers]

    def handle(self, item: tuple[str, Callable[..., _Outcome]], workers: Sequence[Worker]) -> None:
        name, task = item
        self.outcomes[name] = task(*self._workers)

    def blame(self, item: tuple[str, Callable[..., _Outcome]], fault: Fault) -> None:
        self.outcomes[item[0]] = fault


def run_task(launch: Launch, task: Callable[[ModelWorker], _Outcome], timeout: float, job: Job) -> _Outcome:
    """Return what one task gives in a worker of its own, or raise WorkerLostError for the fault that it ends in."""
    tasks: Tasks[_Outcome] = Tasks([launch], timeout, deque([("", task)]))
    supervise(tasks, job)
    (outcome,) = tasks.outcomes.values()
    if isinstance(outcome, Fault):
        raise WorkerLostError(outcome.status, outcome.detail)
    return outcome
