"""Choosing a benchmark's clock, from how its two sides run when each has the machine to itself."""

import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.bench.clocks import Clock
from harness.bench.rounds import Pair, Round, measure_demand

_SECONDS = 0.3
_LEAST_DEMAND = 0.8
_MOST_DEMAND = 1.25
_MOST_UNEQUAL_THREADS = 1.1
_LEAST_RATIO_FOR_UNEQUAL_CALLS = 2.0  # One round in turns can be off by more than a half.
_ROUNDS_TO_CONFIRM_WAITING = 3  # A host that takes the core from a virtual machine makes one round seem to wait.


class KindOfNoise(NamedTuple):
    """The wall clock is far noisier than CPU time. And work that waits hardly feels a busy machine, as threads do."""

    clock: Clock
    mostly_waits: bool


@dataclass(frozen=True)
class Trial:
    """The clock that suits a benchmark, and the measurements that show it.

    Attributes:
        demands: The cores that the baseline and the candidate want, if that was measured.
        seconds_for_a_call: How long a call keeps each of them busy.
    """

    clock: Clock
    demands: tuple[float, ...] = ()
    seconds_for_a_call: tuple[float, ...] = (math.nan, math.nan)

    @property
    def kind_of_noise(self) -> KindOfNoise:
        """Which other benchmarks tell of this one's noise."""
        return KindOfNoise(self.clock, mostly_waits=bool(self.demands) and max(self.demands) <= _LEAST_DEMAND)


def run_trial(pair: Pair, least_effect: float) -> tuple[Trial, list[Round]]:
    """Time a pair in turns, and return the clock for all its later rounds, and the rounds that this took."""
    rounds: list[Round] = []
    deadline = time.monotonic() + _SECONDS
    while True:
        rounds.append(measure_demand(pair))
        demands = _demands(rounds)
        clock = clock_for(demands, least_effect)
        is_in_doubt = clock is Clock.WALL and max(demands) < _MOST_DEMAND and len(rounds) < _ROUNDS_TO_CONFIRM_WAITING
        has_used_its_half = len(rounds) >= pair.rounds_left - 1  # Of the rounds of a pedantic test.
        if has_used_its_half or (time.monotonic() > deadline and not is_in_doubt):
            return Trial(clock, demands, _seconds_for_a_call(pair, rounds, clock)), rounds


def clock_for(demands: Sequence[float], least_effect: float) -> Clock:
    """Return CPU time if it can stand for wall time: both sides want about one core, and nearly the same share.

    A side's wall time is its CPU time over its demand, so unequal demands are the change that CPU time would miss.
    A demand below 1 is waiting, and is measured closely. One above 1 comes and goes with the hand-overs to a pool.
    """
    if not all(_LEAST_DEMAND < demand < _MOST_DEMAND for demand in demands):
        return Clock.WALL
    busy_shares = [min(demand, 1) for demand in demands]
    if max(busy_shares) / min(busy_shares) > 1 + least_effect / 2:
        return Clock.WALL
    if max(demands) / min(demands) > _MOST_UNEQUAL_THREADS:
        return Clock.WALL
    return Clock.CPU


def _demands(rounds: Sequence[Round]) -> tuple[float, ...]:
    return tuple(statistics.median_high(timed.demand for timed in side) for side in zip(*rounds, strict=True))


def _seconds_for_a_call(pair: Pair, rounds: Sequence[Round], clock: Clock) -> tuple[float, ...]:
    """On a shared core these decide how many calls each side makes, in every pair.

    A busy machine's wall time could give one of two equal sides more calls, and it would make those alone, and faster.
    """
    if clock is Clock.WALL:
        return tuple(client.seconds_for_a_call for client in pair)
    baseline, candidate = (statistics.median(timed.cpu_seconds for timed in side) for side in zip(*rounds, strict=True))
    if max(baseline, candidate) / min(baseline, candidate) < _LEAST_RATIO_FOR_UNEQUAL_CALLS:
        return baseline, baseline
    return baseline, candidate
