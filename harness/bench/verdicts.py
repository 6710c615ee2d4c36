"""From paired timings to a verdict. docs/benchmarks.md gives the reasoning."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

LOOKS = (4, 6, 9, 14, 22)  # After this many process pairs, each open verdict is looked at again.
_FALSE_ALARM_RATE = 0.05
_LEAST_MEMORY, _LEAST_MEMORY_SHARE = 32 << 20, 0.1


@dataclass(frozen=True)
class Verdict:
    """`ratio` is the candidate's time over the baseline's, and lies between `low` and `high`."""

    status: str
    ratio: float
    low: float
    high: float
    smallest_visible: float


def judge(log_ratios: Sequence[float], benchmark_count: int, least_effect: float) -> Verdict:
    """A t-test on one log ratio for each process pair, corrected for the benchmarks and for the looks."""
    from scipy import special  # Slow to import.

    mean, count = statistics.fmean(log_ratios), len(log_ratios)
    tail = _FALSE_ALARM_RATE / benchmark_count / len(LOOKS) / 2
    margin = (
        special.stdtrit(count - 1, 1 - tail) * statistics.stdev(log_ratios) / math.sqrt(count)
        if count > 1
        else math.inf
    )
    margin, least = min(margin, 20.0), math.log1p(least_effect)
    if abs(mean) > margin and abs(mean) >= least:
        status = "slower" if mean > 0 else "faster"
    else:
        status = "same" if abs(mean) + margin < least else "inconclusive"
    return Verdict(
        status, math.exp(mean), math.exp(mean - margin), math.exp(mean + margin), math.expm1(max(margin, least))
    )


def needs_more_memory(pairs: Sequence[tuple[int, int]]) -> bool:
    """An allocator's growth comes in lumps, so only a large rise counts, and only if every pair shows it."""
    return all(after - before > max(_LEAST_MEMORY, _LEAST_MEMORY_SHARE * before) for before, after in pairs)
