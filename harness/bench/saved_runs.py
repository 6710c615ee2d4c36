"""Runs that plain pytest-benchmark saved, as results.

Two of those never ran side by side, so only a large change can be told from the machine's drift.
"""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.bench import verdicts
from harness.findings import FindingKind
from harness.results.errors import BadInputError
from harness.results.files import read_json
from harness.results.model import Result, Run
from harness.results.status import Status
from harness.results.subject import Benchmark

ONE_RUN = FindingKind(
    "one_run",
    "A call takes {seconds:.3g} s, and there is no earlier timing to compare that with.",
    "Give an earlier run with --against.",
)
RATIO_OF_TWO_RUNS = FindingKind(
    "ratio_of_two_runs", "A call takes {ratio:.3g} times the earlier run's time ({low:.3g} to {high:.3g})."
)
RAN_APART = FindingKind(
    "ran_apart",
    "Runs made at different times show only a change of {smallest_visible:.0%} or more.",
    "Compare the two sides in one `tfharness bench`.",
)
NO_LONGER_RUN = FindingKind("no_longer_run", "Only the earlier run has this benchmark.")

_RUNTIME = "python"
_REMEDY = "Give a file that `pytest --benchmark-json` or `--benchmark-save` wrote."
_FILES_IN_A_STORE = "[0-9][0-9][0-9][0-9]_*.json"


@dataclass(frozen=True)
class SavedRun:
    """One of pytest-benchmark's JSON files."""

    name: str
    created: str
    machine: dict[str, str]
    timings: dict[str, verdicts.Quartiles]


def load_all(paths: Sequence[Path]) -> list[SavedRun]:
    """Return the saved runs in files, and in folders such as `.benchmarks`, oldest first.

    The list is empty if the paths hold none.

    Raises:
        BadInputError: A file is damaged, or only some of the paths hold saved runs.
    """
    runs_by_path = {path: [run for file in _files_in(path) if (run := _load(file))] for path in paths}
    runs = [run for its_runs in runs_by_path.values() for run in its_runs]
    for path, its_runs in runs_by_path.items():
        if runs and not its_runs:
            raise BadInputError(f"{runs[0].name} is pytest-benchmark's, and {path} is not. Report on them separately.")
    return sorted(runs, key=lambda run: run.created)


def as_run(latest: SavedRun, earlier: SavedRun | None) -> Run:
    """Return the timings of `latest`, each with its verdict against `earlier` if there is one.

    Raises:
        BadInputError: They are of different machines, or have no benchmark in common.
    """
    context: dict[str, object] = {"machine": latest.machine, "candidate": {"side": latest.name}}
    before = {}
    if earlier:
        if earlier.machine != latest.machine:
            raise BadInputError("These runs are of different machines. Compare the two sides in one `tfharness bench`.")
        if not earlier.timings.keys() & latest.timings.keys():
            raise BadInputError(
                f"{earlier.name} and {latest.name} have no benchmark in common. Compare runs of the same benchmarks."
            )
        context["baseline"], before = {"side": earlier.name}, earlier.timings
    results = [_result(name, before.get(name), latest.timings.get(name)) for name in latest.timings | before]
    return Run("bench", results, created=latest.created, context=context)


def _result(name: str, before: verdicts.Quartiles | None, after: verdicts.Quartiles | None) -> Result:
    measures: dict[str, Any] = {}
    if after is None:
        status, findings = Status.MISSING, [NO_LONGER_RUN.at()]
    elif before is None:
        status, findings = Status.INCONCLUSIVE, [ONE_RUN.at(seconds=after.median)]
        measures = {"candidate": {"seconds": after.median}}
    else:
        verdict = verdicts.judge_separate_runs(before, after)
        status = verdict.status
        findings = [RATIO_OF_TWO_RUNS.at(ratio=verdict.ratio, low=verdict.low, high=verdict.high)]
        if status is Status.INCONCLUSIVE:
            findings.append(RAN_APART.at(smallest_visible=verdict.smallest_visible))
        sides = {"baseline": {"seconds": before.median}, "candidate": {"seconds": after.median}}
        measures = {**dataclasses.asdict(verdict), **sides}
    return Result(Benchmark.from_pytest(name), _RUNTIME, status, measures=measures).with_findings(findings)


def _files_in(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(path.rglob(_FILES_IN_A_STORE))
    return [path]


def _load(file: Path) -> SavedRun | None:
    """Return None if the file is JSON of another kind."""
    document = read_json(file, "Give a results.json, or a file that pytest-benchmark wrote.")
    if not isinstance(document, dict) or "benchmarks" not in document:
        return None
    try:
        timings = {str(entry["fullname"]): _quartiles(entry["stats"]) for entry in document["benchmarks"]}
        run = SavedRun(file.name, str(document["datetime"]), _machine(document["machine_info"]), timings)
    except KeyError as error:
        raise BadInputError(f"{file} is damaged: it lacks a `{error.args[0]}`. {_REMEDY}") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise BadInputError(f"{file} is damaged: {error}. {_REMEDY}") from None
    if not timings:
        raise BadInputError(f"{file} holds no timing. Run the benchmarks again, and see that they pass.")
    return run


def _quartiles(stats: dict[str, Any]) -> verdicts.Quartiles:
    quartiles = verdicts.Quartiles(float(stats["q1"]), float(stats["median"]), float(stats["q3"]))
    if not all(0 < seconds < math.inf for seconds in quartiles):
        raise ValueError("a time is not a positive number")
    return quartiles


def _machine(facts: dict[str, Any]) -> dict[str, str]:
    processor = facts.get("cpu", {})
    return {
        "system": f"{facts.get('system')} {facts.get('machine')}",
        "processor": str(processor.get("brand_raw", facts.get("processor"))),
        "cores": str(processor.get("count")),
    }
