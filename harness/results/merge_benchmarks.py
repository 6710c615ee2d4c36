"""The results of several benchmark runs as one list. Timings are never pooled."""

import dataclasses
from collections.abc import Sequence

from harness.findings import FindingKind
from harness.results.model import Result, Run

FAILED_EARLIER = FindingKind("failed_earlier", "It was `{status}` in the run of {created}.", is_warning=True)


def newest_of_each_benchmark(runs: Sequence[Run]) -> list[Result]:
    """Return the results of `runs`, which are oldest first.

    A result gives way only to a later one of the same benchmark, sides and machine, which then warns if the earlier
    one failed. A result of another comparison than the newest run's says in its id which.
    """
    newest: dict[tuple[str, str], Result] = {}
    failed_at: dict[tuple[str, str], tuple[Result, str]] = {}
    for run in runs:
        label = _label(run, runs[-1])
        for result in run.results:
            result = dataclasses.replace(result, id=result.id + label)
            key = result.id, result.runtime
            if result.exit_code:
                failed_at[key] = result, run.created
            elif key in failed_at:
                result = _warning_of(result, *failed_at[key])
            newest[key] = result
    return list(newest.values())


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
