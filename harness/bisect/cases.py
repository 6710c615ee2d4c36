"""Conformance cases as the trials of a bisect."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.bench.sides import parse_sides
from harness.bisect.search import Mark
from harness.bisect.steps import Span, Step
from harness.bisect.trials import Difference, Ends, Observation, RunTrial, gist
from harness.conformance.plan import Plan
from harness.conformance.run import run_suites
from harness.conformance.validation import check_plan
from harness.findings import Finding, FindingKind
from harness.matrix.extras import Extra
from harness.results.changes import ChangeKind, change_between, lies_in, was_tried
from harness.results.model import Result, Run
from harness.results.status import Status
from harness.results.subject import Case, CaseFile
from harness.results.wrong_values import wrong_value
from harness.workers.jobs import Scheduler

CHANGED_AGAIN = FindingKind(
    "changed_again",
    "Its value there is not that of the bad side, so it changes again later.",
    "To find where, bisect with this side as --good.",
)

_MAY_BE_THE_MACHINE = (Status.CRASHED, Status.TIMED_OUT)


@dataclass(frozen=True)
class CaseTrials:
    """The cases of `plan`. For a flaky one, each end is run `repeats` times."""

    plan: Plan
    extras: Sequence[Extra]
    repeats: int
    scheduler: Scheduler = field(repr=False)

    @property
    def sources(self) -> Sequence[Path]:
        return [self.plan.suites, *self.plan.expectations]

    def run(self, span: Span, step: Step, differences: Sequence[Difference]) -> Run:
        (side,) = parse_sides([step.side.text], self.extras, is_bundled=False, on_gpu=False)
        plan = dataclasses.replace(self.plan, commit=side.commit)
        if differences:
            plan = dataclasses.replace(plan, cases=tuple(difference.id for difference in differences))
        else:
            check_plan(plan, [side.target])
        return run_suites(plan, [side.target], self.scheduler)

    def compare_ends(self, span: Span, run_trial: RunTrial) -> Ends:
        good_runs, bad_runs = (self._runs_of_an_end(step, run_trial) for step in (span.good, span.bad))
        ends = Ends(parts=bad_runs[0].parts)
        on_good, on_bad = ([_Outcomes(run) for run in runs] for runs in (good_runs, bad_runs))
        for case in dict.fromkeys(case for outcomes in (*on_bad, *on_good) for case in outcomes.cases):
            befores, afters = (_credible([outcomes.of(case) for outcomes in end]) for end in (on_good, on_bad))
            is_flaky_already = any(change_between(befores[0], other) for other in befores[1:])
            if not befores or not afters or is_flaky_already:  # A side lacks it if its parameters depend on the code.
                ends.unsettled.append(case.id)
            elif changed := [after for after in afters if change_between(befores[0], after)]:
                ends.differences.append(Difference(case.id, changed[0], befores[0]))
            elif was_tried(befores[0]) and was_tried(afters[0]):
                ends.alike.append(afters[0])
        broken_already = {result.id for result in on_good[0].broken_files}
        ends.alike.extend(each for each in on_bad[0].broken_files if each.id in broken_already and was_tried(each))
        return ends

    def observe(self, difference: Difference, run: Run) -> Observation:
        assert isinstance(difference.after.subject, Case)
        result = _Outcomes(run).of(difference.after.subject)
        if result is None:
            return Observation(Mark.SKIPPED, reason="it has no such case")
        change = change_between(difference.before, result)
        if change is None:
            return Observation(Mark.GOOD, result)
        sought = change_between(difference.before, difference.after)
        if change is sought and (change is not ChangeKind.BROKE or _error_of(result) == _error_of(difference.after)):
            return Observation(Mark.BAD, result)
        reason = f"it is neither as on the good side nor as on the bad: {gist(result)}"
        return Observation(Mark.SKIPPED, result, reason, is_noisy=result.status in _MAY_BE_THE_MACHINE)

    def remarks(self, difference: Difference, observations: Sequence[Observation]) -> list[Finding]:
        bad_results = [each.result for each in observations if each.mark is Mark.BAD and each.result]
        first, last = wrong_value([difference.after, *bad_results][-1]), wrong_value(difference.after)
        if first and last and not first.pin.matches(last.pin.text):
            return [CHANGED_AGAIN.at()]
        return []

    def _runs_of_an_end(self, step: Step, run_trial: RunTrial) -> list[Run]:
        runs = [run_trial(step, ()) for _ in range(self.repeats)]
        if len(runs) == 1 and any(result.status in _MAY_BE_THE_MACHINE for result in runs[0].results):
            runs.append(run_trial(step, ()))
        return runs


class _Outcomes:
    """The results of a run, by case. A file that does not import stands in for each of its cases."""

    def __init__(self, run: Run) -> None:
        self.cases = [result.subject for result in run.results if isinstance(result.subject, Case)]
        self._by_id = {result.id: result for result in run.results}
        self.broken_files = [result for result in run.results if isinstance(result.subject, CaseFile)]

    def of(self, case: Case) -> Result | None:
        for broken in self.broken_files:
            if lies_in(case.id, broken.id):
                return dataclasses.replace(broken, subject=case, detail=f"{broken.id} does not import: {broken.detail}")
        result = self._by_id.get(case.id)
        if result and result.status is Status.UNEXPECTED_PASS:  # What matters here is that it passes.
            return dataclasses.replace(result, status=Status.PASSED, detail="", reason="", rerun="")
        return result


def _credible(results: Sequence[Result | None]) -> list[Result]:
    """Return one case's results on one side. A crash or a timeout counts only if it came every time."""
    present = [result for result in results if result]
    return [result for result in present if result.status not in _MAY_BE_THE_MACHINE] or present


def _error_of(result: Result) -> str:
    """Return what tells one break from another: that the worker was lost, or else the class of the error."""
    if result.status in _MAY_BE_THE_MACHINE:
        return result.status
    return result.detail.partition("\n")[0].partition(":")[0]
