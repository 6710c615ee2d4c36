"""One worker's share of a runtime's cases, as the supervisor sees it."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from harness.conformance.messages import CaseOutcome, Collection, EndSession, InDebugger, Reply, RunCase, SessionEnded
from harness.conformance.variants import Variant
from harness.results.faults import Fault
from harness.workers.channel import Message, expect
from harness.workers.jobs import Job
from harness.workers.worker_process import START_SECONDS, Launch, Worker, WorkerLostError

if TYPE_CHECKING:
    from harness.conformance.runtime_run import RuntimeRun


@dataclass
class WorkerQueue:
    """The work of one worker, and of those that replace it.

    Every second worker works from the back of the queue, so that two do not both set up each file's fixtures.
    """

    run: "RuntimeRun"
    launch: Launch
    job: Job
    progress: Callable[[], str]
    from_the_back: bool
    waiting: deque[Variant] = field(default_factory=deque)

    def launches(self) -> list[Launch]:
        return [self.launch]

    def greet(self, workers: Sequence[Worker]) -> None:
        self.run.set_collection(_hear(workers[0], Collection, 2 * START_SECONDS))
        self._next_id()

    def handle(self, item: Variant, workers: Sequence[Worker]) -> None:
        self.job.announce(self.progress())
        environment = self.run.with_layers(self.launch.environment, item.layers, self.job)
        if isinstance(environment, Fault):
            raise WorkerLostError(environment.status, environment.detail)  # Its fixtures were kept for this case.
        layers = tuple(map(str, environment.layers))
        workers[0].order(RunCase(item.id, self._next_id(), layers, self.run.recorded_by_another(item)))
        self.run.add_outcome(item, _hear(workers[0], CaseOutcome, self.run.plan.timeout))
        if self._next_id() is None and self.run.plan.may_have_plugins:
            self._end_session(workers[0])

    def blame(self, item: Variant, fault: Fault) -> None:
        self.run.add_outcome(item, CaseOutcome(fault.status, fault.detail))
        self._next_id()

    def _end_session(self, worker: Worker) -> None:
        worker.order(EndSession())
        try:
            complaint = _hear(worker, SessionEnded, max(self.run.plan.timeout, START_SECONDS)).complaint
        except WorkerLostError as error:
            complaint = f"pytest could not end its session. {error}"
        self.run.complaint = self.run.complaint or complaint

    def _next_id(self) -> str | None:
        """Return the id of the case that this worker will run next, taking more from the queue if need be."""
        if self.run.was_cut_short:
            self.waiting.clear()
        elif not self.waiting:
            self.waiting.extend(self.run.take_cases(self.from_the_back))
        if not self.waiting:
            return None
        return self.waiting[0].id


def _hear(worker: Worker, kind: type[Message], timeout: float) -> Message:
    while isinstance(reply := worker.receive(Reply, timeout), InDebugger):
        timeout = math.inf
    return expect(reply, kind)
