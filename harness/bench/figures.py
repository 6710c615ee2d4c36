"""One benchmark's samples as a result: its status, its findings and its figures."""

import dataclasses
import math
import statistics
from collections.abc import Iterator, Sequence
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
_LEAST_DELAY_OF_A_FIRST_CALL = 0.05  # It is paid once, so a delay of fewer seconds matters to no one.


def judge_samples(
    name: str, runtime: str, samples: Sequence[Sample], trial: Trial, benchmark_count: int, least_effect: float
) -> Result:
    """Return a benchmark's result. It has the status of the steady state, unless something else makes it `slower`."""
    log_ratios = [sample.log_ratio for sample in samples]
    steady = verdicts.judge(log_ratios, benchmark_count, least_effect)
    first_log_ratios = [math.log(sample.candidate.first_seconds / sample.baseline.first_seconds) for sample in samples]
    first = verdicts.judge_first_calls(first_log_ratios, benchmark_count, least_effect)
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


def is_final(result: Result) -> bool:
    """Return whether more pairs would add nothing: there is a verdict, with an interval that is fit to quote."""
    if not result.measures:
        return True
    is_narrow = result.measures["high"] / result.measures["ratio"] <= _WIDEST_FINAL_INTERVAL
    return is_narrow and result.status is not Status.INCONCLUSIVE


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
    )
