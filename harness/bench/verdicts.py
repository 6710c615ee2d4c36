"""From paired timings to a verdict. docs/benchmarks.md gives the reasoning."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.bench.noise import noise_of
from harness.results.status import Status

LOOKS = (4, 6, 8, 12, 16, 24)  # After this many process pairs, an open verdict is looked at again.
_FALSE_ALARM_RATE = 0.05  # For a whole run.
_SHARE_FOR_FIRST_CALLS = 0.2  # Of that rate.
_FALSE_SAME_RATE = 0.05  # For one benchmark that has changed by just the least effect.
_LEAST_EFFECTS_IN_A_SMALL_CHANGE = 2
_WIDEST_MARGIN = 20.0  # Its exponential is still a number that JSON can hold.
_DRIFT_BETWEEN_RUNS = 1.6  # On a shared machine, two runs of identical code have differed by this factor.
_LEAST_MEMORY = 32 << 20
_LEAST_MEMORY_SHARE = 0.1


@dataclass(frozen=True)
class Verdict:
    """`ratio` is the candidate's time over the baseline's, and lies between `low` and `high`."""

    status: Status
    ratio: float
    low: float
    high: float
    smallest_visible: float


class Quartiles(NamedTuple):
    """The seconds of a call, over the rounds of one run."""

    lower: float
    median: float
    upper: float


def judge(log_ratios: Sequence[float], benchmark_count: int, least_effect: float, typical: float = 0.0) -> Verdict:
    """Return the verdict on a steady state, from one log ratio for each process pair and the run's typical variance."""
    false_alarm_rate = _FALSE_ALARM_RATE * (1 - _SHARE_FOR_FIRST_CALLS) / benchmark_count
    return _judge(log_ratios, typical, false_alarm_rate, least_effect)


def judge_first_calls(
    log_ratios: Sequence[float], benchmark_count: int, least_effect: float, typical: float = 0.0
) -> Verdict:
    """Return the verdict on a first call, from one log ratio for each process pair and the run's typical variance."""
    return _judge(log_ratios, typical, _FALSE_ALARM_RATE * _SHARE_FOR_FIRST_CALLS / benchmark_count, least_effect)


def judge_separate_runs(before: Quartiles, after: Quartiles) -> Verdict:
    """Return the verdict on two runs that were made at different times. It is never `same`."""
    ratio = after.median / before.median
    low = after.lower / before.upper / _DRIFT_BETWEEN_RUNS
    high = after.upper / before.lower * _DRIFT_BETWEEN_RUNS
    status = Status.INCONCLUSIVE
    if low > 1:
        status = Status.SLOWER
    elif high < 1:
        status = Status.FASTER
    return Verdict(status, ratio, low, high, smallest_visible=ratio / low - 1)


def _judge(log_ratios: Sequence[float], typical: float, false_alarm_rate: float, least_effect: float) -> Verdict:
    """A change must pass a two-sided t-test, and `same` or `small` a test of equivalence."""
    mean = statistics.fmean(log_ratios)
    margin = _margin(log_ratios, typical, false_alarm_rate / 2)
    margin_for_same = _margin(log_ratios, typical, _FALSE_SAME_RATE)
    least_change = math.log1p(least_effect)

    is_a_change = abs(mean) > margin and abs(mean) >= least_change
    if is_a_change and mean > 0:
        status = Status.SLOWER
    elif is_a_change:
        status = Status.FASTER
    elif abs(mean) + margin_for_same < least_change:
        status, margin = Status.SAME, margin_for_same  # Each verdict comes with the interval that it rests on.
    elif abs(mean) + margin_for_same < _LEAST_EFFECTS_IN_A_SMALL_CHANGE * least_change:
        status, margin = Status.SMALL, margin_for_same
    else:
        status = Status.INCONCLUSIVE
    return Verdict(
        status,
        ratio=math.exp(mean),
        low=math.exp(mean - margin),
        high=math.exp(mean + margin),
        smallest_visible=math.expm1(max(margin, least_change)),
    )


def _margin(log_ratios: Sequence[float], typical: float, error_rate: float) -> float:
    """Return a distance that the mean strays past, to one side and at any of the looks, at no more than that rate."""
    from scipy import special  # Slow to import.

    count = len(log_ratios)
    if count == 1:
        return _WIDEST_MARGIN
    noise = noise_of(log_ratios, typical)
    standard_error = math.sqrt(noise.variance / count)
    return min(float(special.stdtrit(noise.degrees, 1 - error_rate / len(LOOKS))) * standard_error, _WIDEST_MARGIN)


def needs_more_memory(pairs: Sequence[tuple[float, float]]) -> bool:
    """Return whether every pair of peaks shows a large rise. An allocator grows in lumps, so a small one is noise."""
    return all(after - before > max(_LEAST_MEMORY, _LEAST_MEMORY_SHARE * before) for before, after in pairs)
