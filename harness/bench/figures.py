"""One benchmark's samples as a result: its status, its findings and its figures."""

import dataclasses
import statistics
from collections.abc import Iterator, Sequence

from harness.bench import verdicts
from harness.bench.turns import Figures, Sample
from harness.findings import Finding, FindingKind
from harness.results.model import Result
from harness.results.status import Status

TIME_RATIO = FindingKind(
    "time_ratio", "{ratio:.3g} times the baseline's time ({low:.3g} to {high:.3g}), over {pairs} process pairs."
)
TOO_NOISY = FindingKind(
    "too_noisy",
    "This run could see a change of {smallest_visible:.0%} or more.",
    "Raise --budget, or narrow it with -k.",
)
COUNT_ROSE = FindingKind("count_rose", "`{count}` rose from {before:g} to {after:g}.")
MEMORY_ROSE = FindingKind("memory_rose", "`{figure}` rose from {before_mib:.0f} MiB to {after_mib:.0f} MiB.")

_MIB = 2**20


def judge_samples(
    name: str, runtime: str, samples: Sequence[Sample], benchmark_count: int, least_effect: float
) -> Result:
    """Return a benchmark's result. A rise in memory or in a count makes it `slower`, whatever its time."""
    verdict = verdicts.judge([sample.log_ratio for sample in samples], benchmark_count, least_effect)
    baseline = _medians([sample.baseline for sample in samples])
    candidate = _medians([sample.candidate for sample in samples])

    findings = [TIME_RATIO.at(ratio=verdict.ratio, low=verdict.low, high=verdict.high, pairs=len(samples))]
    if verdict.status is Status.INCONCLUSIVE:
        findings.append(TOO_NOISY.at(smallest_visible=verdict.smallest_visible))
    rises = [*_count_rises(baseline, candidate, least_effect), *_memory_rises(samples)]
    status = verdict.status
    if rises:
        status = Status.SLOWER

    measures = {
        "ratio": verdict.ratio,
        "low": verdict.low,
        "high": verdict.high,
        "smallest_visible": verdict.smallest_visible,
        "pairs": len(samples),
        "baseline": dataclasses.asdict(baseline),
        "candidate": dataclasses.asdict(candidate),
    }
    return Result(name, runtime, status, case=name, measures=measures).with_findings([*findings, *rises])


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
