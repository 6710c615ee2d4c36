"""The results of several benchmark runs as one list. Timings are never pooled."""

import dataclasses
from collections.abc import Sequence

from harness.findings import FindingKind
from harness.results.model import Result, Run
from harness.results.subject import Benchmark

FAILED_EARLIER = FindingKind("failed_earlier", "It was `{status}` in the run of {created}.", is_warning=True)


def newest_of_each_benchmark(runs: Sequence[Run]) -> list[Result]:
    """Return the results of `runs`, which are oldest first.

    A result gives way to a later one of the same benchmark, sides and machine. One of another comparison than the
    newest run's is kept, and says in its id which.
    """
    kept: list[Result] = []
    newest: dict[tuple[str, str], tuple[Result, Run]] = {}
    for run in runs:
        label = _label(run, runs[-1])
        for result in run.results:
            if not result.case:
                kept.append(result)
                continue
            result = _with_remark(result, label)
            earlier, earlier_run = newest.get((result.id, result.runtime), (None, run))
            if earlier and earlier.exit_code and not result.exit_code:
                if result.behaves and _conditions(run) == _conditions(earlier_run):
                    result = _warning_of(result, earlier, earlier_run.created)
                else:  # Only a verdict on the very same comparison answers a failure.
                    kept.append(_with_remark(earlier, f" (at {earlier_run.created})"))
            newest[result.id, result.runtime] = result, run
    return [*kept, *(result for result, _ in newest.values())]


def _with_remark(result: Result, remark: str) -> Result:
    subject = result.subject
    if isinstance(subject, Benchmark):
        subject = dataclasses.replace(subject, remark=subject.remark + remark)
    return dataclasses.replace(result, subject=subject)


def _conditions(run: Run) -> list[object]:
    """Return each side's commit and versions, and the least effect that counts."""
    return [run.context.get(key) for key in ("baseline", "candidate", "least_effect")]


def _label(run: Run, newest: Run) -> str:
    """Return what tells the comparison of `run` from that of `newest`."""
    differences = []
    if _sides(run) != _sides(newest):
        differences.append(_sides(run))
    machine = run.context.get("machine")
    if machine != newest.context.get("machine") and isinstance(machine, dict):
        differences.append(f"on {', '.join(map(str, machine.values()))}")
    if not differences:
        return ""
    return f" ({' '.join(differences)})"


def _sides(run: Run) -> str:
    sides = [run.context.get(role) for role in ("candidate", "baseline")]
    return " against ".join(str(side.get("side")) for side in sides if isinstance(side, dict))


def _warning_of(result: Result, earlier: Result, created: str) -> Result:
    finding = FAILED_EARLIER.at(status=str(earlier.status), created=created)
    return dataclasses.replace(
        result, findings=[*result.findings, finding], warnings=[*result.warnings, finding.message]
    )
