"""Whether the cases catch each fault."""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from harness.matrix.environments import Environment
from harness.matrix.workers import Worker, start_worker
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
    """Several lanes may `run` at once. Each takes the next fault, with the cases that reach it."""

    environment: Environment
    waiting: deque[tuple[Fault, Sequence[str]]]
    done: list[Trial] = field(default_factory=list)
    _sound: set[str] = field(default_factory=set)

    def run(self, announce: Callable[[str], None], cancelled: threading.Event) -> None:
        module, request = "maintenance.mutation.fault_worker", {"reference": str(REFERENCE)}
        with start_worker(self.environment, module, request, cancelled) as worker, contextlib.suppress(IndexError):
            while True:
                announce(f"{len(self.done)} tried, {len(self.waiting)} to go")
                self.done.append(self._try(worker, *self.waiting.popleft()))
        announce("done")

    def _try(self, worker: Worker, fault: Fault, cases: Sequence[str]) -> Trial:
        case, error = _first_failure(worker, cases, {fault.file: fault.source})
        if error.startswith(_SLIPS) or (error and not case):
            return Trial(fault, "", f"The fault is not valid code: {error}")
        if case and case not in self._sound:
            if error := _first_failure(worker, [case], {})[1]:
                return Trial(fault, "", f"{case} fails without the fault too: {error}")
            self._sound.add(case)
        return Trial(fault, case)


def _first_failure(worker: Worker, cases: Sequence[str], sources: dict[str, str]) -> tuple[str, str]:
    worker.order(cases=cases, sources=sources)
    event = worker.receive(_SECONDS_FOR_A_FAULT)
    return event["case"], event["error"]
