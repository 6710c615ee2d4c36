"""One benchmark's samples as a result: its status, its findings and its figures."""

import dataclasses
import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from harness.bench import verdicts
from harness.bench.samples import Figures, Sample
from harness.bench.trial import Trial
from harness.bench.verdicts import Verdict
from harness.findings import Finding, FindingKind
from harness.results.model import Result
from harness.results.status import Status
from harness.results.subject import Benchmark

TIME_RATIO = FindingKind(
    "time_ratio",
    "A call takes {ratio:.3g} times the baseline's {clock} time ({low:.3g} to {high:.3g}), over {pairs} process pairs.",
)
AT_MOST = FindingKind("small_change", "Any change is less than {largest:.1%}.")
TOO_NOISY = FindingKind(
    "too_noisy",
    "This run could see a change of {smallest_visible:.0%} or more.",
    "Raise --budget, or narrow it with -k.",
)
ONLY_A_FIRST_CALL = FindingKind(
    "only_a_first_call",
    "The test allows one call, so no steady state was timed.",
    "Give benchmark.pedantic more rounds.",
)
FIRST_CALL_SLOWER = FindingKind(
    "first_call_slower", "The first call takes {ratio:.3g} times the baseline's time ({low:.3g} to {high:.3g})."
)
COUNT_ROSE = FindingKind("count_rose", "`{count}` rose from {before:g} to {after:g}.")
MEMORY_ROSE = FindingKind("memory_rose", "`{figure}` rose from {before_mib:.0f} MiB to {after_mib:.0f} MiB.")

_MIB = 2**20
_WIDEST_FINAL_INTERVAL = 1.25
_LEAST_PAIRS_FOR_A_BARE_CHANGE = 8
_LEAST_DELAY_OF_A_FIRST_CALL = 0.05  # It is paid once, so a delay of fewer seconds matters to no one.


@dataclass(frozen=True)
class Standards:
    """What a benchmark's verdict takes from the run that it is part of.

    Attributes:
        benchmark_count: How many share the bound on false alarms.
        steady_variance, first_variance: The typical noise of a pair of its kind, or 0 if that is not known.
    """

    benchmark_count: int
    least_effect: float
    steady_variance: float = 0.0
    first_variance: float = 0.0


def judge_samples(name: str, runtime: str, samples: Sequence[Sample], trial: Trial, standards: Standards) -> Result:
    """Return a benchmark's result. It has the status of the steady state, unless something else makes it `slower`."""
    count, least_effect = standards.benchmark_count, standards.least_effect
    log_ratios = [sample.log_ratio for sample in samples]
    steady = verdicts.judge(log_ratios, count, least_effect, standards.steady_variance)
    first_log_ratios = [sample.first_log_ratio for sample in samples]
    first = verdicts.judge_first_calls(first_log_ratios, count, least_effect, standards.first_variance)
    baseline = _medians([sample.baseline for sample in samples])
    candidate = _medians([sample.candidate for sample in samples])

    is_cold = any(sample.is_cold for sample in samples)
    is_delayed = candidate.first_seconds - baseline.first_seconds > _LEAST_DELAY_OF_A_FIRST_CALL
    rises = [*_count_rises(baseline, candidate, least_effect), *_memory_rises(samples)]
    if first.status is Status.SLOWER and is_delayed and not is_cold:
        rises.append(FIRST_CALL_SLOWER.at(**_interval(first)))

    findings = list(rises)
    if steady.status is Status.SLOWER or not rises:
        findings.insert(0, TIME_RATIO.at(**_interval(steady), clock=trial.clock.value, pairs=len(samples)))
    if steady.status is Status.INCONCLUSIVE and not rises:
        findings.append(TOO_NOISY.at(smallest_visible=steady.smallest_visible))
    if steady.status is Status.SMALL and not rises:
        findings.append(AT_MOST.at(largest=max(steady.high - 1, 1 - steady.low)))
    if is_cold:
        findings.append(ONLY_A_FIRST_CALL.at())

    measures = {
        **dataclasses.asdict(steady),
        "first_call": dataclasses.asdict(first),
        "clock": trial.clock.value,
        "demands": list(trial.demands),
        "pairs": len(samples),
        "pair_ratios": [math.exp(log_ratio) for log_ratio in log_ratios],
        "baseline": dataclasses.asdict(baseline),
        "candidate": dataclasses.asdict(candidate),
    }
    status = Status.SLOWER if rises else steady.status
    return Result(Benchmark.from_pytest(name), runtime, status, measures=measures).with_findings(findings)


def is_final(result: Result, least_effect: float) -> bool:
    """Return whether more pairs would add nothing: there is a verdict, with an interval that is fit to quote.

    A few pairs can all agree by chance, so a change that they barely show gets more.
    """
    if not result.measures:
        return True
    ratio, low, high = (result.measures[figure] for figure in ("ratio", "low", "high"))
    is_barely_shown = time_has_changed(result) and max(low, 1 / high) < 1 + least_effect
    if is_barely_shown and result.measures["pairs"] < _LEAST_PAIRS_FOR_A_BARE_CHANGE:
        return False
    return high / ratio <= _WIDEST_FINAL_INTERVAL and result.status not in (Status.INCONCLUSIVE, Status.SMALL)


def time_has_changed(result: Result) -> bool:
    """Return whether the steady state is `slower` or `faster`, whatever the first call, the counts and memory did."""
    return result.measures.get("status") in (Status.SLOWER, Status.FASTER)


def _interval(verdict: Verdict) -> dict[str, Any]:
    return {"ratio": verdict.ratio, "low": verdict.low, "high": verdict.high}


def _count_rises(baseline: Figures, candidate: Figures, least_effect: float) -> Iterator[Finding]:
    for count, before in baseline.counts.items():
        after = candidate.counts.get(count, 0)
        if after > before * (1 + least_effect):
            yield COUNT_ROSE.at(count=count, before=before, after=after)


def _memory_rises(samples: Sequence[Sample]) -> Iterator[Finding]:
    for figure in ("peak_bytes", "device_peak_bytes"):
        before = [getattr(sample.baseline, figure) for sample in samples]
        after = [getattr(sample.candidate, figure) for sample in samples]
        if verdicts.needs_more_memory(list(zip(before, after, strict=True))):
            yield MEMORY_ROSE.at(
                figure=figure, before_mib=statistics.median(before) / _MIB, after_mib=statistics.median(after) / _MIB
            )


def _medians(processes: Sequence[Figures]) -> Figures:
    return Figures(
        seconds=statistics.median(figures.seconds for figures in processes),
        first_seconds=statistics.median(figures.first_seconds for figures in processes),
        peak_bytes=statistics.median(figures.peak_bytes for figures in processes),
        device_peak_bytes=statistics.median(figures.device_peak_bytes for figures in processes),
        counts={
            name: statistics.median(figures.counts.get(name, 0) for figures in processes)
            for name in processes[0].counts
        },
        system_seconds=statistics.median(figures.system_seconds for figures in processes),
        page_faults=statistics.median(figures.page_faults for figures in processes),
    )
