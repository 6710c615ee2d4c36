"""One benchmark on one pair of workers, which take turns in random order."""

import math
import random
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

from harness.bench.messages import Finished, Ready, Report, RunBenchmark, SetUp, TimeCalls, Timed
from harness.bench.sides import ROLES
from harness.matrix.channel import expect
from harness.matrix.worker_process import Worker
from harness.results.errors import HarnessError
from harness.results.status import Status

_ROUND_SECONDS = 0.004
_SECONDS_FOR_A_PAIR = 0.4
_LEAST_ROUNDS = 3
_MOST_SECONDS_TO_REACH_THE_LEAST_ROUNDS = 1.0
_QUICK_SECONDS = 0.3  # Past this, a first call shows that one call fills a round.
_SLOW_SECONDS = 2.0  # Past this a warm-up changes little and costs much, so the first call is the sample.
_SHORTEST_TIME = 1e-9


class FailedLaterError(HarnessError):
    """A benchmark that worked when first called raised in a later round."""

    status = Status.FAILED


@dataclass(frozen=True)
class Figures:
    """What one side measured in one process. `seconds` is the median of its rounds."""

    seconds: float
    first_seconds: float
    peak_bytes: float
    device_peak_bytes: float
    counts: dict[str, float]


@dataclass(frozen=True)
class Sample:
    """One process pair's timing. `log_ratio` is the median over the rounds, of the candidate over the baseline."""

    baseline: Figures
    candidate: Figures
    log_ratio: float


def take_turns(workers: Sequence[Worker], name: str, timeout: float) -> tuple[list[Finished], Sample | None]:
    """Return how the test ended on the baseline and on the candidate, and a sample if both were timed.

    What is not timed, a test's set-up and its check of the answer, runs on both sides at once.
    """
    players = [_Player(role, worker, timeout) for role, worker in zip(ROLES, workers, strict=True)]
    for player in players:
        player.worker.order(RunBenchmark(name))
    for player in players:
        player.listen()
    for player in _shuffled(players):
        player.make_first_call()

    ready = [player for player in players if isinstance(player.latest, Ready)]
    rounds = []
    if len(ready) == len(players):
        rounds = _rounds(players)
    for player in ready:
        player.worker.order(TimeCalls(0))
    for player in ready:
        player.listen()

    endings = [expect(player.latest, Finished) for player in players]
    if not rounds:
        return endings, None
    baseline, candidate = (player.figures([times[player.role] for times in rounds]) for player in players)
    log_ratio = statistics.median(math.log(times["candidate"] / times["baseline"]) for times in rounds)
    return endings, Sample(baseline, candidate, log_ratio)


class _Player:
    """One side's worker, during one benchmark."""

    latest: Report
    first_call: Ready

    def __init__(self, role: str, worker: Worker, timeout: float) -> None:
        self.role = role
        self.worker = worker
        self._timeout = timeout

    def listen(self) -> None:
        self.latest = self.worker.receive(Report, self._timeout)

    def make_first_call(self) -> None:
        if isinstance(self.latest, SetUp):
            self.worker.order(TimeCalls(1))
            self.listen()
        if isinstance(self.latest, Ready):
            self.first_call = self.latest

    def time(self, calls: int) -> float:
        """Return the seconds of one call, from a round of `calls`."""
        self.worker.order(TimeCalls(calls))
        self.listen()
        if isinstance(self.latest, Finished):
            raise FailedLaterError(f"On the {self.role}, in a later round: {self.latest.detail}")
        return max(expect(self.latest, Timed).seconds, _SHORTEST_TIME)

    def time_against_a_slow_side(self) -> float:
        """Return the seconds of one call, from as few calls as will do."""
        first_seconds = self.first_call.first_seconds
        if first_seconds > _SLOW_SECONDS:
            return first_seconds
        if first_seconds > _SLOW_SECONDS / 4:
            return self.time(1)
        return statistics.median(self.time(1) for _ in range(5))

    def calls_in_a_round(self) -> int:
        """Return how many calls take long enough to be timed well."""
        calls = 1
        if self.first_call.can_repeat and self.first_call.first_seconds < _QUICK_SECONDS:
            while (round_seconds := self.time(calls) * calls) < _ROUND_SECONDS / 2:
                calls = math.ceil(calls * _ROUND_SECONDS / round_seconds)
        return calls

    def figures(self, times: Sequence[float]) -> Figures:
        first = self.first_call
        counts: dict[str, float] = {**expect(self.latest, Finished).counts}
        return Figures(statistics.median(times), first.first_seconds, first.peak_bytes, first.device_peak_bytes, counts)


def _rounds(players: Sequence[_Player]) -> list[dict[str, float]]:
    """Return, for each round, the seconds of one call by role."""
    if any(player.first_call.first_seconds > _SLOW_SECONDS for player in players):
        return [{player.role: player.time_against_a_slow_side() for player in players}]
    calls = {player.role: player.calls_in_a_round() for player in players}
    rounds: list[dict[str, float]] = []
    start = time.monotonic()
    while _wants_another_round(len(rounds), time.monotonic() - start):
        rounds.append({player.role: player.time(calls[player.role]) for player in _shuffled(players)})
    return rounds


def _wants_another_round(rounds: int, seconds_spent: float) -> bool:
    if rounds < _LEAST_ROUNDS:
        return seconds_spent < _MOST_SECONDS_TO_REACH_THE_LEAST_ROUNDS
    return seconds_spent < _SECONDS_FOR_A_PAIR


def _shuffled(players: Sequence[_Player]) -> list[_Player]:
    return random.sample(players, len(players))
