"""Whether the cases catch each fault."""

import contextlib
import re
from collections import deque
from dataclasses import dataclass, field

from harness.workers.environment import Environment
from harness.workers.jobs import Job
from harness.workers.worker_process import Launch, Worker, start_worker
from maintenance.mutation.messages import FirstFailure, TryCases
from maintenance.mutation.table import Fault

_SECONDS_FOR_A_FAULT = 3600.0
_SECONDS_OF_A_SLOW_CASE = 10.0
# Errors of the fault's own making, which any run of its line would show. They are no credit to the suites.
_SLIP = re.compile(r"\b(NameError|UnboundLocalError|SyntaxError):")


@dataclass(frozen=True)
class Trial:
    """`case` caught the fault with `error`, if any did. With a `problem`, the trial shows nothing."""

    fault: Fault
    case: str
    problem: str = ""
    error: str = ""


@dataclass
class Trials:
    """Several workers may `run` at once. Each takes the next fault, with its cases and the seconds that they take."""

    environment: Environment
    waiting: deque[tuple[Fault, dict[str, float]]]
    done: dict[Fault, Trial] = field(default_factory=dict)
    _sound: set[str] = field(default_factory=set)

    def run(self, job: Job) -> None:
        """Try faults until none is left."""
        launch = Launch(self.environment, "maintenance.mutation.fault_worker")
        with start_worker(launch, job) as worker, contextlib.suppress(IndexError):
            while True:
                job.announce(f"{len(self.done)} tried, {len(self.waiting)} to go")
                fault, cases = self.waiting.popleft()
                self.done[fault] = self._try(worker, fault, cases)

    def _try(self, worker: Worker, fault: Fault, cases: dict[str, float]) -> Trial:
        failure = _first_lasting_failure(worker, cases, {fault.file: fault.source})
        if _SLIP.search(failure.error) or (failure.error and not failure.case):
            return Trial(fault, "", f"The fault is not valid code: {_first_line(failure)}")
        if failure.case and failure.case not in self._sound:
            unchanged = _first_failure(worker, {failure.case: cases[failure.case]}, {})
            if unchanged.error:
                return Trial(fault, "", f"{failure.case} fails without the fault too: {_first_line(unchanged)}")
            self._sound.add(failure.case)
        return Trial(fault, failure.case, error=_first_line(failure))


def _first_lasting_failure(worker: Worker, cases: dict[str, float], sources: dict[str, str]) -> FirstFailure:
    """Return the first failure. A slow case may fail by the load on the machine, so it has to fail twice."""
    failed_before = ""
    while True:
        failure = _first_failure(worker, cases, sources)
        if failure.case in ("", failed_before) or cases[failure.case] < _SECONDS_OF_A_SLOW_CASE:
            return failure
        failed_before = failure.case
        passed = list(cases).index(failure.case)
        cases = dict(list(cases.items())[passed:])


def _first_failure(worker: Worker, cases: dict[str, float], sources: dict[str, str]) -> FirstFailure:
    worker.order(TryCases(cases, sources))
    return worker.receive(FirstFailure, _SECONDS_FOR_A_FAULT)


def _first_line(failure: FirstFailure) -> str:
    return failure.error.partition("\n")[0]
