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
_SLOW_SECONDS = 2.0  # Past this a warm-up changes little and costs much, so the first call is the sample.


@dataclass(frozen=True)
class Sample:
    """`reports` has what each side said of itself: its status, first call, memory, counts and median `seconds`."""

    reports: list[dict[str, Any]]
    log_ratio: float | None = None


def take_turns(workers: Sequence[Worker], name: str, timeout: float) -> Sample:
    reports: list[dict[str, Any]] = [{}, {}]
    for side in _shuffled():
        workers[side].order(benchmark=name)
        reports[side] = workers[side].receive(timeout)
    ready = [side for side in (0, 1) if reports[side]["event"] == "ready"]
    rounds = _rounds(workers, reports, timeout) if len(ready) == 2 else []
    for side in ready:
        workers[side].order(calls=0)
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

    firsts = [report["first_seconds"] for report in reports]
    if max(firsts) > _SLOW_SECONDS:
        return [
            [
                first
                if first > _SLOW_SECONDS
                else statistics.median(timed(side, 1) for _ in range(1 if first > 0.5 else 5))
                for side, first in enumerate(firsts)
            ]
        ]
    calls = [1, 1]
    for side, report in enumerate(reports):
        while (
            report["can_repeat"]
            and report["first_seconds"] < 0.3
            and (seconds := timed(side, calls[side]) * calls[side]) < _ROUND_SECONDS / 2
        ):
            calls[side] = math.ceil(calls[side] * _ROUND_SECONDS / seconds)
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
