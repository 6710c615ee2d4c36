"""How often the verdicts are wrong on this machine: whole comparisons of work whose true ratios are known."""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from harness.bench import machine
from harness.bench.comparison import BenchPlan, compare
from harness.bench.sides import Side
from harness.matrix import targets
from harness.matrix.jobs import Job
from harness.results.model import Result, Run
from harness.results.status import Status

_KNOWN_WORK = Path(__file__).with_name("known_work.py")
_LEAST_SHARE_RIGHT = 0.95
_Verdicts: TypeAlias = dict[str, Status]


def calibrate(run_count: int, job: Job) -> Run:
    """Make `run_count` comparisons of the known work, and return how many of them were right."""
    target = targets.users_interpreter(sys.executable, needs_tensorflow=False)
    sides = [Side("as it is", target), Side("slowed", target, variables={"HARNESS_SLOWED": "1"})]
    runs: list[_Verdicts] = []
    problems: list[Result] = []
    while len(runs) < run_count and not problems:
        job.announce(f"{len(runs)}/{run_count}")
        results = compare(sides, BenchPlan([_KNOWN_WORK]), {}, Job(cancelled=job.cancelled)).results
        problems = [result for result in results if not result.measures]
        if not problems:
            runs.append({result.id.partition("::")[2]: result.status for result in results})

    scores = []
    if runs:
        scores = [_false_alarms(runs), _catches(runs, 10), dataclasses.replace(_catches(runs, 5), advisory=True)]
    return Run("calibrate", [*scores, *problems], context={"machine": machine.describe()})


def _false_alarms(runs: Sequence[_Verdicts]) -> Result:
    alarms = sum(map(_has_a_false_alarm, runs))
    detail = f"{alarms} of {len(runs)} runs had any on identical code."
    return _score("false alarms", len(runs) - alarms, len(runs), detail)


def _has_a_false_alarm(verdicts: _Verdicts) -> bool:
    return any(status in (Status.FASTER, Status.SLOWER) for name, status in verdicts.items() if "identical" in name)


def _catches(runs: Sequence[_Verdicts], percent: int) -> Result:
    caught = sum(verdicts[f"test_slowed[{percent}]"] is Status.SLOWER for verdicts in runs)
    return _score(f"{percent}% slower", caught, len(runs), f"Caught in {caught} of {len(runs)} runs.")


def _score(name: str, right: int, total: int, detail: str) -> Result:
    status = Status.FAILED
    if right >= _LEAST_SHARE_RIGHT * total:
        status = Status.PASSED
    return Result(name, "this machine", status, detail, case=name)
