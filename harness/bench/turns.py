"""One benchmark on one pair of workers, which take turns in random order."""

import math
import random
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from harness.matrix.workers import Worker

_ROUND_SECONDS = 0.004
_SECONDS_FOR_A_PAIR = 0.4
_LEAST_ROUNDS = 3
_QUICK_SECONDS = 0.3  # Past this, a first call shows that one call fills a round.
_SLOW_SECONDS = 2.0  # Past this a warm-up changes little and costs much, so the first call is the sample.


@dataclass(frozen=True)
class Sample:
    """`reports` has what each side said of itself: its status, first call, memory, counts and median `seconds`."""

    reports: list[dict[str, Any]]
    log_ratio: float | None = None


def take_turns(workers: Sequence[Worker], name: str, timeout: float) -> Sample:
    """What is not timed, a test's set-up and its check of the answer, runs on both sides at once."""
    for worker in workers:
        worker.order(benchmark=name)
    reports = [worker.receive(timeout) for worker in workers]
    for side in _shuffled():
        if reports[side]["event"] == "set up":
            workers[side].order(calls=1)
            reports[side] = workers[side].receive(timeout)
    ready = [side for side in (0, 1) if reports[side]["event"] == "ready"]
    rounds = _rounds(workers, reports, timeout) if len(ready) == 2 else []
    for side in ready:
        workers[side].order(calls=0)
    for side in ready:
        reports[side] |= workers[side].receive(timeout)
    if not rounds:
        return Sample(reports)
    for side, times in enumerate(zip(*rounds, strict=True)):
        reports[side]["seconds"] = statistics.median(times)
    return Sample(reports, statistics.median(math.log(after / before) for before, after in rounds))


def _rounds(workers: Sequence[Worker], reports: list[dict[str, Any]], timeout: float) -> list[list[float]]:
    def timed(side: int, calls: int) -> float:
        workers[side].order(calls=calls)
        event = workers[side].receive(timeout)
        if event["event"] != "timed":
            raise FailedLaterError(side, event["detail"])
        return max(event["seconds"], 1e-9)

    def once(side: int) -> float:
        first = reports[side]["first_seconds"]
        if first > _SLOW_SECONDS:
            return first
        return statistics.median(timed(side, 1) for _ in range(1 if first > _SLOW_SECONDS / 4 else 5))

    def calls_in_a_round(side: int) -> int:
        calls, is_quick = 1, reports[side]["can_repeat"] and reports[side]["first_seconds"] < _QUICK_SECONDS
        while is_quick and (seconds := timed(side, calls) * calls) < _ROUND_SECONDS / 2:
            calls = math.ceil(calls * _ROUND_SECONDS / seconds)
        return calls

    if any(report["first_seconds"] > _SLOW_SECONDS for report in reports):
        return [[once(0), once(1)]]
    calls = [calls_in_a_round(0), calls_in_a_round(1)]
    rounds: list[list[float]] = []
    start = time.monotonic()
    while (spent := time.monotonic() - start) < _SECONDS_FOR_A_PAIR or (len(rounds) < _LEAST_ROUNDS and spent < 1.0):
        times = {side: timed(side, calls[side]) for side in _shuffled()}
        rounds.append([times[0], times[1]])
    return rounds


class FailedLaterError(Exception):
    """A benchmark that worked when first called raised in a later round."""

    def __init__(self, side: int, detail: str) -> None:
        super().__init__(f"On the {('baseline', 'candidate')[side]}, in a later round: {detail}")


def _shuffled() -> list[int]:
    return random.sample([0, 1], 2)
