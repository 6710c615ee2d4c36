"""One benchmark on the process pairs that are running: its set-up, its first call, its rounds and its end."""

import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.bench import clocks
from harness.bench.client import BenchWorker, order_all
from harness.bench.clocks import Clock
from harness.bench.messages import Finished, GoOn, MakeFirstCall, RunBenchmark, Timed, WarmUp
from harness.bench.rounds import Pair, Round, in_turns, on_shared_cores
from harness.bench.trial import Trial, run_trial
from harness.workers.channel import expect

_LEAST_SECONDS_OF_ROUNDS = 0.4
_MOST_SECONDS_OF_ROUNDS = 4.0
_MOST_SECONDS_FOR_A_SLOW_SET_UP = 0.8  # Past that, another pair of processes is worth more than further rounds.
_LEAST_ROUNDS_FOR_A_TRIAL = 2  # One for the trial, and one for the clock that it chooses.


@dataclass(frozen=True)
class Figures:
    """What one side measured in one process. `seconds` is the median of its rounds, and the last two are means."""

    seconds: float
    first_seconds: float
    peak_bytes: float
    device_peak_bytes: float
    counts: dict[str, float]
    system_seconds: float = 0.0
    page_faults: float = 0.0


@dataclass(frozen=True)
class Sample:
    """One process pair's timing.

    Attributes:
        log_ratio: The candidate's time over the baseline's, as the median over the rounds.
        is_cold: Whether the test allowed only one call, which then stands for the rounds too.
        has_own_timer: Whether the test's timer is one whose meaning we cannot know.
    """

    baseline: Figures
    candidate: Figures
    log_ratio: float
    is_cold: bool = False
    has_own_timer: bool = False

    @property
    def first_log_ratio(self) -> float:
        """The same of the first calls."""
        return math.log(self.candidate.first_seconds / self.baseline.first_seconds)


@dataclass(frozen=True)
class Sampling:
    """How to time a benchmark.

    Attributes:
        seconds: How long a pair's rounds go on at least: the benchmark's share of the time that the processes took
            to start.
        trial: Its clock, or None if that is still to be chosen.
        may_overlap: False if no timed call may run while another does.
    """

    seconds: float
    least_effect: float
    trial: Trial | None
    may_overlap: bool


@dataclass(frozen=True)
class Outcome:
    """How the test ended on each pair's baseline and candidate, and a sample for each pair if all were timed."""

    endings: list[tuple[Finished, Finished]]
    samples: list[Sample]
    trial: Trial | None


def take_samples(pairs: Sequence[Pair], name: str, sampling: Sampling) -> Outcome:
    """Run a benchmark's test on all the pairs. Its set-up and its check of the answer run on all of them at once."""
    clients = [client for pair in pairs for client in pair]
    start = time.monotonic()
    order_all(clients, RunBenchmark(name))
    for pair in pairs:
        make_first_calls(pair, sampling.may_overlap, is_a_rehearsal=sampling.trial is None)
    order_all(clients, WarmUp())

    trial = sampling.trial
    rounds: list[list[Round]] = []
    if all(client.ending is None for client in clients):
        # A sample that was costly to prepare is worth more rounds.
        for_the_set_up = min(time.monotonic() - start, _MOST_SECONDS_FOR_A_SLOW_SET_UP)
        seconds = max(sampling.seconds, for_the_set_up, _LEAST_SECONDS_OF_ROUNDS)
        trial, rounds = _time_rounds(pairs, replace(sampling, seconds=min(seconds, _MOST_SECONDS_OF_ROUNDS)))
    order_all(clients, GoOn())

    endings = [(_ending(pair.baseline), _ending(pair.candidate)) for pair in pairs]
    return Outcome(endings, list(map(_sample, pairs, rounds)), trial)


def make_first_calls(pair: Pair, may_overlap: bool, is_a_rehearsal: bool = False) -> None:
    """A first call cannot be repeated, so the two sides meet the same noise only if they make it at the same time."""
    order = MakeFirstCall(proves_device=is_a_rehearsal)
    if may_overlap and _can_use_cpu_time(pair):
        order_all(pair.shuffled(), order)
    else:
        for client in pair.shuffled():
            order_all([client], order)


def _can_use_cpu_time(pair: Pair) -> bool:
    return all(
        client.ending is None and client.set_up.can_use_cpu_time and client.set_up.rounds >= _LEAST_ROUNDS_FOR_A_TRIAL
        for client in pair
    )


def _time_rounds(pairs: Sequence[Pair], sampling: Sampling) -> tuple[Trial, list[list[Round]]]:
    """Return the benchmark's clock, and each pair's rounds on it."""
    trial = sampling.trial
    trial_rounds: list[Round] = []
    if trial is None and sampling.may_overlap and _can_use_cpu_time(pairs[0]):
        trial, trial_rounds = run_trial(pairs[0], sampling.least_effect)
    trial = trial or Trial(Clock.WALL)
    for pair in pairs:
        pair.baseline.seconds_for_a_call, pair.candidate.seconds_for_a_call = trial.seconds_for_a_call

    if trial.clock is Clock.CPU:
        return trial, on_shared_cores(pairs, clocks.timing_cores(), sampling.seconds)
    first, *others = pairs
    if sum(timed.elapsed for trial_round in trial_rounds for timed in trial_round) < 2 * sampling.seconds:
        trial_rounds = in_turns(first, sampling.seconds)
    return trial, [trial_rounds, *(in_turns(pair, sampling.seconds) for pair in others)]


def _sample(pair: Pair, rounds: Sequence[Round]) -> Sample:
    is_cold = not rounds
    if is_cold:
        rounds = [Round(*(Timed(client.first_call.seconds) for client in pair))]
    log_ratio = statistics.median(math.log(candidate.seconds / baseline.seconds) for baseline, candidate in rounds)
    baseline_rounds, candidate_rounds = zip(*rounds, strict=True)
    baseline, candidate = _figures(pair.baseline, baseline_rounds), _figures(pair.candidate, candidate_rounds)
    return Sample(baseline, candidate, log_ratio, is_cold, not all(client.set_up.can_use_cpu_time for client in pair))


def _figures(client: BenchWorker, rounds: Sequence[Timed]) -> Figures:
    return Figures(
        seconds=statistics.median(timed.seconds for timed in rounds),
        first_seconds=client.first_call.seconds,
        peak_bytes=client.first_call.peak_bytes,
        device_peak_bytes=client.first_call.device_peak_bytes,
        counts=_ending(client).counts,
        system_seconds=statistics.fmean(timed.system_seconds for timed in rounds),  # The system counts it in ticks.
        page_faults=statistics.fmean(timed.page_faults for timed in rounds),
    )


def _ending(client: BenchWorker) -> Finished:
    return expect(client.ending, Finished)
