"""How often the verdicts are wrong on this machine: whole comparisons of work whose true ratios are known."""

import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.bench import known_work, machine
from harness.bench.causes.findings import TIME_MOVED
from harness.bench.comparison import compare
from harness.bench.plan import BenchPlan
from harness.bench.sides import Side
from harness.matrix import targets
from harness.results.model import Result, Run
from harness.results.status import Status
from harness.results.subject import Benchmark
from harness.workers.jobs import Job

_KNOWN_WORK = Path(known_work.__file__).parent
_LEAST_SHARE_RIGHT = 0.95
_RUNS_IN_ONE_SET_OF_PROCESSES = 10  # Importing TensorFlow for each run anew would take longer than the runs.
_MOST_PAIRS = 12  # Half of what a real run may use, which keeps a calibration short and its rates on the safe side.


@dataclass(frozen=True)
class _Slowdown:
    """A slowdown that should be caught. Missing an advisory one fails nothing."""

    title: str
    benchmark: str
    advisory: bool = False


_SLOWDOWNS = (
    _Slowdown("10% slower", "test_slowed[10]"),
    _Slowdown("5% slower", "test_slowed[5]", advisory=True),
    _Slowdown("waiting 10% longer", "test_waiting_longer"),
    _Slowdown("threaded work 20% slower", "test_threads_slowed"),
    _Slowdown("TensorFlow work 5% slower", "test_slowed_graphs[5-"),
    _Slowdown("TensorFlow work 3% slower", "test_slowed_graphs[3-", advisory=True),
)
_CULPRITS = {"test_one_function_of_three_slowed": "_allocate", "test_one_op_of_three_slowed": "AsString"}


def calibrate(run_count: int, runtime: targets.Target, job: Job) -> Run:
    """Make `run_count` comparisons of the known work, and return how many of them were right."""
    runs: list[list[Result]] = []
    while len(runs) < run_count:
        more_runs = _compare_known_work(min(run_count - len(runs), _RUNS_IN_ONE_SET_OF_PROCESSES), runtime, job)
        if problems := [result for run in more_runs for result in run if not result.measures]:
            return _as_run(runs, problems)
        runs += more_runs
    return _as_run(runs, [])


def _compare_known_work(run_count: int, runtime: targets.Target, job: Job) -> list[list[Result]]:
    """Return the results of several runs. Each has processes of its own for the quick work, and shares the others."""
    graphs = _compare("graphs.py", runtime, run_count, job)
    if not all(result.measures for result in graphs):
        return [graphs]
    host = targets.users_interpreter(sys.executable, needs_tensorflow=False)
    runs = []
    for copy in range(run_count):
        runs.append([*graphs[copy::run_count], *_compare("quick.py", host, 1, job)])
        if not all(result.measures for result in runs[-1]):
            break
    return runs


def _compare(file: str, target: targets.Target, copies: int, job: Job) -> list[Result]:
    variables = {known_work.COPIES_VARIABLE: str(copies)}
    slowed = {**variables, known_work.SLOWED_VARIABLE: "1"}
    sides = [Side("as it is", target, variables=variables), Side("slowed", target, variables=slowed)]
    plan = BenchPlan(
        [_KNOWN_WORK / file], budget=math.inf, copies=copies, most_pairs=_MOST_PAIRS, profiled=tuple(_CULPRITS)
    )
    return compare(sides, plan, {}, job).results


def _as_run(runs: Sequence[Sequence[Result]], problems: Sequence[Result]) -> Run:
    scores = []
    if runs:
        scores = [_false_alarms(runs), *(_catches(runs, slowdown) for slowdown in _SLOWDOWNS)]
        scores += [_blames(runs, benchmark, culprit) for benchmark, culprit in _CULPRITS.items()]
    return Run("calibrate", [*scores, *problems], context={"machine": machine.describe()})


def _false_alarms(runs: Sequence[Sequence[Result]]) -> Result:
    alarms = sum(any(map(_is_a_false_alarm, run)) for run in runs)
    detail = f"{alarms} of {len(runs)} runs had any on identical code."
    detail += "".join(f"\n{result.id}: {result.detail}" for run in runs for result in run if _is_a_false_alarm(result))
    return _score("false alarms", len(runs) - alarms, len(runs), detail)


def _is_a_false_alarm(result: Result) -> bool:
    return "::test_identical" in result.id and result.status in (Status.FASTER, Status.SLOWER)


def _catches(runs: Sequence[Sequence[Result]], slowdown: _Slowdown) -> Result:
    results = [result for run in runs for result in run if f"::{slowdown.benchmark}" in result.id]
    statuses = [result.status for result in results]
    caught = statuses.count(Status.SLOWER)
    ratio = statistics.median(result.measures["ratio"] for result in results)
    detail = (
        f"Caught in {caught} of {len(runs)} runs, and called `same` in {statuses.count(Status.SAME)}. "
        f"The median ratio is {ratio:.3f}."
    )
    return _score(slowdown.title, caught, len(runs), detail, slowdown.advisory)


def _blames(runs: Sequence[Sequence[Result]], benchmark: str, culprit: str) -> Result:
    places = [_first_place(result) for run in runs for result in run if f"::{benchmark}" in result.id]
    wrong = [place for place in places if culprit not in place]
    detail = f"It was named first in {len(runs) - len(wrong)} of {len(runs)} runs."
    detail += "".join(f"\nIn place of it: {place}" for place in wrong)
    return _score(f"the blame for a slower {culprit}", len(runs) - len(wrong), len(runs), detail)


def _first_place(result: Result) -> str:
    places = (str(each.facts["where"]) for each in result.findings if each.kind == TIME_MOVED.name)
    return next(places, f"nothing, and the verdict was `{result.status.value}`.")


def _score(name: str, right: int, total: int, detail: str, advisory: bool = False) -> Result:
    status = Status.FAILED
    if right >= _LEAST_SHARE_RIGHT * total:
        status = Status.PASSED
    return Result(Benchmark.from_pytest(name), "this machine", status, detail, advisory=advisory)
