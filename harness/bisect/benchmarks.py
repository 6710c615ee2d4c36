"""Benchmarks as the trials of a bisect. Each times a step side by side with the good side, as `bench` does."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.bench.figures import COUNT_ROSE, FIRST_CALL_SLOWER, MEMORY_ROSE
from harness.bench.plan import BenchPlan
from harness.bench.run import run_benchmarks
from harness.bisect.search import Mark
from harness.bisect.steps import Span, Step
from harness.bisect.trials import MOST_ATTEMPTS, Difference, Ends, Observation, RunTrial
from harness.findings import Finding, FindingKind
from harness.matrix.extras import Extra
from harness.results.model import Result, Run
from harness.results.status import Status
from harness.results.subject import Benchmark
from harness.workers.jobs import Scheduler

IN_SEVERAL_STEPS = FindingKind(
    "in_several_steps",
    "The time changes in more than one step: a side {when} the one named takes {ratio:.3g} times the good side's.",
    "To find the rest, bisect each part on its own.",
)

_TIME_CHANGED = (Status.SLOWER, Status.FASTER)
_OTHER_RISES = (COUNT_ROSE.name, MEMORY_ROSE.name, FIRST_CALL_SLOWER.name)


@dataclass(frozen=True)
class BenchmarkTrials:
    """The benchmarks of `plan`."""

    plan: BenchPlan
    scheduler: Scheduler = field(repr=False)

    @property
    def sources(self) -> Sequence[Path]:
        return self.plan.paths

    @property
    def extras(self) -> Sequence[Extra]:
        return self.plan.extras

    def run(self, span: Span, step: Step, differences: Sequence[Difference]) -> Run:
        names = [each.id for each in differences] or self.plan.names
        plan = dataclasses.replace(self.plan, names=names, profiled=())
        if differences and all(_is_about_time(difference.after) for difference in differences):
            # Only half the change need be told from none, which takes far fewer pairs than the least effect does.
            half = math.expm1(min(abs(_log_ratio(difference.after)) for difference in differences) / 2)
            plan = dataclasses.replace(plan, least_effect=max(half, plan.least_effect))
        run = run_benchmarks(span.good.side.text, step.side.text, plan, self.scheduler)
        return dataclasses.replace(run, context={})

    def compare_ends(self, span: Span, run_trial: RunTrial) -> Ends:
        for _ in range(MOST_ATTEMPTS):
            results = [result for result in run_trial(span.bad, ()).results if _is_a_benchmark(result)]
            changed = [Difference(each.id, each) for each in results if each.exit_code or each.status is Status.FASTER]
            if changed or not any(result.measures and result.status is Status.INCONCLUSIVE for result in results):
                break
        ends = Ends(
            alike=[result for result in results if result.status in (Status.SAME, Status.SMALL)],
            unsettled=[result.id for result in results if result.status in (Status.INCONCLUSIVE, Status.ADDED)],
        )
        working = set()
        if broken := [difference for difference in changed if not difference.after.measures]:
            working = {result.id for result in run_trial(span.good, broken).results if result.measures}
        for difference in changed:
            if difference.after.measures or difference.id in working:
                ends.differences.append(difference)
            else:
                ends.alike.append(difference.after)
        return ends

    def observe(self, difference: Difference, run: Run) -> Observation:
        result = next((result for result in run.results if result.id == difference.id), None)
        sought = difference.after
        if result and not result.measures and result.status is sought.status:
            return Observation(Mark.BAD, result)
        if result is None or not result.measures:
            return Observation(Mark.SKIPPED, result, "the benchmark does not run there")
        if _is_about_time(sought):
            return _observe_time(result, _log_ratio(sought))
        if _rises(result) & _rises(sought):
            return Observation(Mark.BAD, result)
        return Observation(Mark.GOOD, result)

    def remarks(self, difference: Difference, observations: Sequence[Observation]) -> list[Finding]:
        if not _is_about_time(difference.after):
            return []
        whole = _log_ratio(difference.after)
        margin = math.log1p(self.plan.least_effect) / abs(whole)
        reached, _ = _shares(difference.after, whole)
        for observation in reversed(observations):
            if observation.result and observation.mark is not Mark.SKIPPED:
                least, most = _shares(observation.result, whole)
                ratio = observation.result.measures["ratio"]
                if observation.mark is Mark.GOOD and least > margin:
                    return [IN_SEVERAL_STEPS.at(when="before", ratio=ratio)]
                if observation.mark is Mark.BAD and most < reached - margin:
                    return [IN_SEVERAL_STEPS.at(when="at or after", ratio=ratio)]
        return []


def _observe_time(result: Result, whole: float) -> Observation:
    """A step is bad once it has half of the whole change. Its interval must exclude the other end."""
    least, most = _shares(result, whole)
    has_half = _log_ratio(result) / whole >= 1 / 2
    if has_half and least > 0:
        return Observation(Mark.BAD, result)
    if not has_half and most < 1:
        return Observation(Mark.GOOD, result)
    return Observation(Mark.SKIPPED, result, "its timing is too noisy (raise --budget)", is_noisy=True)


def _shares(result: Result, whole: float) -> list[float]:
    """Return the ends of its interval as shares of the whole change, the smaller first."""
    return sorted(math.log(result.measures[end]) / whole for end in ("low", "high"))


def _log_ratio(result: Result) -> float:
    return math.log(result.measures["ratio"])


def _is_about_time(result: Result) -> bool:
    return result.measures.get("status") in _TIME_CHANGED


def _rises(result: Result) -> set[tuple[str, str]]:
    """Return each thing that rose beside the time of a call."""
    findings = [finding for finding in result.findings if finding.kind in _OTHER_RISES]
    return {(finding.kind, str(finding.facts.get("count") or finding.facts.get("figure"))) for finding in findings}


def _is_a_benchmark(result: Result) -> bool:
    """A file that does not import has no group, and each of its benchmarks has a result too."""
    return isinstance(result.subject, Benchmark) and bool(result.subject.group)
