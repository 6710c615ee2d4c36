"""The steady state of a benchmark, timed on either clock."""

import random
import time
from collections.abc import Sequence
from typing import NamedTuple

from harness.bench.client import BenchWorker
from harness.bench.messages import Timed, TimeRound

_SECONDS_OF_A_TURN = 0.004
_SECONDS_OF_A_TURN_FOR_DEMAND = 0.02  # Reading the scheduler's figures takes time too.
_SECONDS_OF_A_SHARED_ROUND = 0.05  # The scheduler swaps the two sides every few milliseconds.


class Pair(NamedTuple):
    """Two workers that are timed against each other."""

    baseline: BenchWorker
    candidate: BenchWorker

    @property
    def rounds_left(self) -> float:
        """How many more rounds both tests allow."""
        return min(client.rounds_left for client in self)

    def shuffled(self) -> list[BenchWorker]:
        """Return the two in random order, so that neither always goes first."""
        return random.sample(self, len(self))


class Round(NamedTuple):
    """What the two sides measured under the same conditions."""

    baseline: Timed
    candidate: Timed


def in_turns(pair: Pair, seconds: float) -> list[Round]:
    """Return rounds in wall time, in which one side runs while the other is idle. They take about `seconds`."""
    rounds: list[Round] = []
    deadline = time.monotonic() + seconds
    while _wants_another_round([pair], len(rounds), deadline):
        rounds.append(take_turns(pair))
    return rounds


def take_turns(pair: Pair, measures_demand: bool = False) -> Round:
    """Return one round in wall time."""
    seconds = _SECONDS_OF_A_TURN
    if measures_demand:
        seconds = _SECONDS_OF_A_TURN_FOR_DEMAND
    timed = {}
    for client in pair.shuffled():
        client.order(TimeRound(client.calls_that_fill(seconds), measures_demand=measures_demand))
        timed[client.role] = client.finish_round()
    return Round(**timed)


def on_shared_cores(pairs: Sequence[Pair], cores: Sequence[int], seconds: float) -> list[list[Round]]:
    """Return each pair's rounds in CPU time, in which its two sides run at once on a core of the pair's own."""
    rounds: list[list[Round]] = [[] for _ in pairs]
    deadline = time.monotonic() + seconds
    while _wants_another_round(pairs, len(rounds[0]), deadline):
        for pair, core in zip(pairs, cores, strict=False):
            # The quicker side makes more calls, so that both are busy for the whole round.
            length = max(_SECONDS_OF_A_SHARED_ROUND, *(client.seconds_for_a_call for client in pair))
            for client in pair.shuffled():
                client.order(TimeRound(client.calls_that_fill(length), core))
        for pair, its_rounds in zip(pairs, rounds, strict=True):
            its_rounds.append(Round(pair.baseline.finish_round(), pair.candidate.finish_round()))
    return rounds


def _wants_another_round(pairs: Sequence[Pair], rounds_done: int, deadline: float) -> bool:
    if any(pair.rounds_left < 1 for pair in pairs):
        return False
    return pairs[0].baseline.is_pedantic or not rounds_done or time.monotonic() < deadline
