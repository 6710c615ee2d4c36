"""Whether the cases catch each fault."""

import contextlib
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.workers.environment import Environment
from harness.workers.jobs import Job
from harness.workers.worker_process import Launch, Worker, start_worker
from maintenance.mutation.messages import FirstFailure, TryCases
from maintenance.mutation.table import REFERENCE, Fault

_SECONDS_FOR_A_FAULT = 900.0
_SLIPS = ("NameError", "UnboundLocalError", "SyntaxError")  # Of the table, and no credit to the suites.


@dataclass(frozen=True)
class Trial:
    """`case` caught the fault, if any did. With a `problem`, the trial shows nothing."""

    fault: Fault
    case: str
    problem: str = ""


@dataclass
class Trials:
    """Several workers may `run` at once. Each takes the next fault, with the cases that reach it."""

    environment: Environment
    waiting: deque[tuple[Fault, Sequence[str]]]
    done: list[Trial] = field(default_factory=list)
    _sound: set[str] = field(default_factory=set)

    def run(self, job: Job) -> None:
        """Try faults until none is left."""
        launch = Launch(self.environment, "maintenance.mutation.fault_worker", REFERENCE)
        with start_worker(launch, job) as worker, contextlib.suppress(IndexError):
            while True:
                job.announce(f"{len(self.done)} tried, {len(self.waiting)} to go")
                self.done.append(self._try(worker, *self.waiting.popleft()))

    def _try(self, worker: Worker, fault: Fault, cases: Sequence[str]) -> Trial:
        failure = _first_failure(worker, cases, {fault.file: fault.source})
        if failure.error.startswith(_SLIPS) or (failure.error and not failure.case):
            return Trial(fault, "", f"The fault is not valid code: {failure.error}")
        if failure.case and failure.case not in self._sound:
            without_the_fault = _first_failure(worker, [failure.case], {})
            if without_the_fault.error:
                return Trial(fault, "", f"{failure.case} fails without the fault too: {without_the_fault.error}")
            self._sound.add(failure.case)
        return Trial(fault, failure.case)


def _first_failure(worker: Worker, cases: Sequence[str], sources: dict[str, str]) -> FirstFailure:
    worker.order(TryCases(list(cases), sources))
    return worker.receive(FirstFailure, _SECONDS_FOR_A_FAULT)
