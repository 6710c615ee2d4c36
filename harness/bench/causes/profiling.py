"""Profiling the benchmarks that are slower or faster, on one more pair of workers, once all the timing is done."""

import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.bench.causes.attribution import ProfiledSide
from harness.bench.causes.findings import with_causes, without_causes
from harness.bench.causes.profile import enters_tensorflow
from harness.bench.client import BenchWorker, FailedLaterError, order_all
from harness.bench.clocks import Clock
from harness.bench.figures import time_has_changed
from harness.bench.messages import Collection, GoOn, Profiled, ProfileRound, RunBenchmark, WarmUp
from harness.bench.rounds import Pair
from harness.bench.sample_store import SampleStore
from harness.bench.samples import make_first_calls
from harness.bench.sides import ROLES
from harness.results.faults import Fault
from harness.results.model import Result
from harness.workers.jobs import Job
from harness.workers.supervisor import supervise
from harness.workers.worker_process import START_SECONDS, Launch, Worker

_SECONDS_OF_A_ROUND = 0.01  # Short, so that most rounds escape other work on the machine.
_SECONDS_OF_ROUNDS = 1.0
_SECONDS_OF_A_LONG_CALL = 0.1
_MOST_ROUNDS = 15
_LEAST_ROUNDS = 3
_RATIO_THAT_ONE_ROUND_SHOWS = 1.5


def find_causes(sides: Sequence[Launch], sample_store: SampleStore, job: Job) -> None:
    """Add to each result whose time changed where the time moved, or why that is not known."""
    profiling = _Profiling(sides, sample_store, job)
    for result in sample_store.results():
        if not time_has_changed(result) or not sample_store.plan.profiles(result.id):
            continue
        sample = sample_store.entries[result.id].samples[0]
        if sample.has_own_timer:
            sample_store.replace(without_causes(result, "it has a timer of its own, which a profiler cannot follow."))
        elif sample.is_cold:
            sample_store.replace(without_causes(result, "the test allows no call after the first."))
        else:
            profiling.results[result.id] = result
            profiling.waiting.append(result.id)
    if profiling.waiting:
        supervise(profiling, job)


@dataclass
class _Profiling:
    """The work of that pair. A fault costs the profile, and never the verdict."""

    sides: Sequence[Launch]
    sample_store: SampleStore
    job: Job
    results: dict[str, Result] = field(default_factory=dict)
    waiting: deque[str] = field(default_factory=deque)

    def launches(self) -> Sequence[Launch]:
        return self.sides

    def greet(self, workers: Sequence[Worker]) -> None:
        for worker in workers:
            worker.receive(Collection, START_SECONDS)

    def handle(self, item: str, workers: Sequence[Worker]) -> None:
        self.job.announce(f"profiling {item}")
        plan, measures = self.sample_store.plan, self.results[item].measures
        pair = Pair(*(BenchWorker(role, worker, plan.timeout) for role, worker in zip(ROLES, workers, strict=True)))
        order_all(pair, RunBenchmark(item))
        make_first_calls(pair, plan.may_overlap)
        order_all(pair, WarmUp())
        for client in pair:
            if client.ending:
                raise FailedLaterError(f"On the {client.role}: {client.ending.detail}")

        least = 1 if abs(math.log(measures["ratio"])) > math.log(_RATIO_THAT_ONE_ROUND_SHOWS) else _LEAST_ROUNDS
        rounds, wants_one_core = _Rounds(pair, least), measures["clock"] == Clock.CPU
        of_functions = rounds.take(
            of_ops=False, at_once=wants_one_core, most=math.ceil(min(_MOST_ROUNDS, pair.rounds_left / 2))
        )
        of_ops: list[list[Profiled]] = [[], []]
        if any(enters_tensorflow(name) for side in of_functions for name in side[0].functions):
            # TensorFlow hands ops to other threads. Their waits for a core would drown a short call.
            at_once = wants_one_core and measures["baseline"]["seconds"] > _SECONDS_OF_A_LONG_CALL
            of_ops = rounds.take(of_ops=True, at_once=at_once, most=int(min(_MOST_ROUNDS, pair.rounds_left)))
        order_all(pair, GoOn())

        # The ratio is known far better than either time, so the candidate's is taken from it.
        seconds = measures["baseline"]["seconds"], measures["baseline"]["seconds"] * measures["ratio"]
        sides = map(ProfiledSide, seconds, of_functions, of_ops)
        self.sample_store.replace(with_causes(self.results[item], self.sample_store.entries[item].samples, *sides))

    def blame(self, item: str, fault: Fault) -> None:
        self.sample_store.replace(without_causes(self.results[item], f"it failed under the profiler. {fault.detail}"))


@dataclass(frozen=True)
class _Rounds:
    """The profiled rounds of a pair: at least `least` of each kind."""

    pair: Pair
    least: int

    def take(self, of_ops: bool, at_once: bool, most: int) -> list[list[Profiled]]:
        """Return each side's rounds, which the two run `at_once` or else in turns."""
        rounds: dict[str, list[Profiled]] = {role: [] for role in ROLES}
        deadline = time.monotonic() + _SECONDS_OF_ROUNDS
        for number in range(most):
            if number >= self.least and time.monotonic() > deadline:
                break
            calls = min(client.calls_that_fill(_SECONDS_OF_A_ROUND) for client in self.pair)
            clients = self.pair.shuffled()
            for group in [clients] if at_once else [[client] for client in clients]:
                for client in group:
                    client.order(ProfileRound(calls, of_ops))
                for client in group:
                    rounds[client.role].append(client.finish_profile())
        return list(rounds.values())
