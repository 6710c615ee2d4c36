"""The steady state of a benchmark, timed on either clock."""

import math
import random
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from harness.bench import clocks
from harness.bench.client import BenchWorker
from harness.bench.messages import ShareCore, TakeTurn, Timed

_SECONDS_OF_A_SHORT_TURN = 0.0005  # A longer one is hardly less noisy, so many short ones say more.
_SECONDS_OF_A_LONG_TURN = 0.02
_SECONDS_OF_TURNS_IN_A_ROUND = 0.01  # The median round would miss a cost that only some calls have, if it were shorter.
_SECONDS_OF_A_SHORT_CALL = 0.01  # A longer one hardly feels that the other side has used the caches.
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
        rounds.append(_round_of_turns(pair))
    return rounds


def measure_demand(pair: Pair) -> Round:
    """Return a round of one turn each, which also tells how many cores each side wants."""
    calls = {client.role: client.calls_that_fill(_SECONDS_OF_A_LONG_TURN) for client in pair}
    return _take_turns(pair, calls, measures_demand=True)


def _round_of_turns(pair: Pair) -> Round:
    """The quicker side makes more calls, so that the turns are about equally long."""
    length = min(
        max(_SECONDS_OF_A_SHORT_TURN, *(client.seconds_for_a_call for client in pair)), _SECONDS_OF_A_LONG_TURN
    )
    calls = {client.role: client.calls_that_fill(length) for client in pair}
    count = math.ceil(_SECONDS_OF_TURNS_IN_A_ROUND / length)
    if any(client.is_pedantic or math.isnan(client.seconds_for_a_call) for client in pair):
        count = 1
    turns = [_take_turns(pair, calls) for _ in range(count)]
    return Round(*map(Timed.mean_of, zip(*turns, strict=True)))


def _take_turns(pair: Pair, calls: Mapping[str, int], measures_demand: bool = False) -> Round:
    """Both sides start on the same core, which is drawn anew each time.

    Cores differ in speed, and a process and its threads stay where they last ran. That can bias a pair by a tenth.
    """
    core = random.choice(clocks.timing_cores() or [None])
    timed = {}
    for client in pair.shuffled():
        warm_ups = 0
        if not client.is_pedantic and client.seconds_for_a_call < _SECONDS_OF_A_SHORT_CALL:
            warm_ups = random.randint(1, 2)  # A fixed number could always hide the same calls, such as every other.
        client.order(TakeTurn(calls[client.role], core, warm_ups, measures_demand))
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
                client.order(ShareCore(client.calls_that_fill(length), core))
        for pair, its_rounds in zip(pairs, rounds, strict=True):
            its_rounds.append(Round(pair.baseline.finish_round(), pair.candidate.finish_round()))
    return rounds


def _wants_another_round(pairs: Sequence[Pair], rounds_done: int, deadline: float) -> bool:
    if any(pair.rounds_left < 1 for pair in pairs):
        return False
    return pairs[0].baseline.is_pedantic or not rounds_done or time.monotonic() < deadline
