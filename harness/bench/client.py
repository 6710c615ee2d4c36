"""One side's worker during one benchmark, as the supervisor sees it."""

import dataclasses
import math
from collections.abc import Sequence

from harness.bench.messages import Finished, FirstCall, Order, Profiled, ProfileRound, Report, SetUp, Timed, TimeRound
from harness.results.errors import HarnessError
from harness.results.status import Status
from harness.workers.channel import expect
from harness.workers.worker_process import Worker

_SHORTEST_TIME = 1e-9


class FailedLaterError(HarnessError):
    """A benchmark that worked when first called raised in a later round."""

    status = Status.FAILED


class BenchWorker:
    """A worker, and what it has said so far of the benchmark in hand.

    Attributes:
        rounds_left: How many more rounds the test allows.
        seconds_for_a_call: How long a call kept the worker busy in the latest round, or NaN before the first.
    """

    first_call: FirstCall
    set_up: SetUp

    def __init__(self, role: str, worker: Worker, timeout: float) -> None:
        self.role = role
        self.ending: Finished | None = None
        self.rounds_left = 0.0
        self.seconds_for_a_call = math.nan
        self._worker = worker
        self._timeout = timeout
        self._calls_ordered = 1

    @property
    def is_pedantic(self) -> bool:
        """Whether the test says itself how many calls are made."""
        return math.isfinite(self.set_up.rounds)

    def order(self, order: Order) -> None:
        """Send an order, and do not wait for its answer."""
        if isinstance(order, TimeRound | ProfileRound):
            self._calls_ordered = order.calls
            self.rounds_left -= 1
        self._worker.order(order)

    def listen(self) -> Report:
        """Wait for the answer to the latest order."""
        report = self._worker.receive(Report, self._timeout)
        if isinstance(report, SetUp):
            self.set_up, self.rounds_left = report, report.rounds
        elif isinstance(report, FirstCall):
            self.first_call = dataclasses.replace(report, seconds=max(report.seconds, _SHORTEST_TIME))
        elif isinstance(report, Finished):
            self.ending = report
        return report

    def finish_round(self) -> Timed:
        """Wait for the round that was ordered, or raise FailedLaterError."""
        timed = self._note(expect(self._end_of_round(), Timed))
        return dataclasses.replace(timed, seconds=max(timed.seconds, _SHORTEST_TIME))

    def finish_profile(self) -> Profiled:
        """Wait for the profile that was ordered, or raise FailedLaterError."""
        profiled = expect(self._end_of_round(), Profiled)
        self._note(profiled.timed)
        return profiled

    def _end_of_round(self) -> Report:
        report = self.listen()
        if isinstance(report, Finished):
            raise FailedLaterError(f"On the {self.role}, in a later round: {report.detail}")
        return report

    def _note(self, timed: Timed) -> Timed:
        self.seconds_for_a_call = max(timed.elapsed / self._calls_ordered, _SHORTEST_TIME)
        return timed

    def calls_that_fill(self, seconds: float) -> int:
        """Return how many calls take about that long, or 1 if that is not known yet or not ours to choose."""
        if self.is_pedantic or math.isnan(self.seconds_for_a_call):
            return 1
        return max(1, round(seconds / self.seconds_for_a_call))


def order_all(clients: Sequence[BenchWorker], order: Order) -> None:
    """Have every client whose test has not ended follow `order`, all at once."""
    running = [client for client in clients if client.ending is None]
    for client in running:
        client.order(order)
    for client in running:
        client.listen()
