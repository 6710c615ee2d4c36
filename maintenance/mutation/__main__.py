"""Seed faults in the reference, and see that the suites catch them and cover its branches.

example: nox -s mutation -- -k finalizers
"""

import argparse
import functools
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.cli import options, progress
from harness.matrix import runtimes
from harness.matrix.environments import build_runtime
from harness.results.errors import BadInputError
from harness.workers.environment import Environment
from harness.workers.jobs import Job
from maintenance import task
from maintenance.mutation import table
from maintenance.mutation.tracing import Reach, Tracing
from maintenance.mutation.trials import Trial, Trials

_LEAST_SHARE = 0.95


def main(parser: argparse.ArgumentParser) -> int:
    parser.add_argument("-k", dest="text", default="", metavar="TEXT", help="only the faults with this in their name")
    parser.add_argument("--jobs", type=options.count, default=options.JOBS, metavar="N", help="workers at a time")
    arguments = parser.parse_args()
    faults = [fault for fault in table.load() if arguments.text in fault.id]
    if not faults:
        raise BadInputError(f"No fault has {arguments.text!r} in its name. See maintenance/mutation/faults.")
    python = build_runtime(runtimes.listed()[-1], Job(show=print))
    environment, shares = Environment(python, tools=task.ROOT), range(arguments.jobs)
    scheduler = progress.scheduler(arguments.jobs)
    with tempfile.TemporaryDirectory(prefix="tfharness-") as scratch:
        tracing = Tracing(environment, Path(scratch), len(shares))
        scheduler.run({f"tracing {share + 1}": functools.partial(tracing.run, share) for share in shares})
        for case, detail in tracing.failed.items():
            print(f"{case} fails with no fault. Fix that first.\n{detail}")
        if tracing.failed:
            return 1
        reach = tracing.reach()
        trials = Trials(environment, deque((fault, reach.cases_for(fault)) for fault in faults))
    scheduler.run({f"faults {share + 1}": trials.run for share in shares})
    _summarize(trials.done, reach)
    problems = list(_problems(trials.done, reach))
    print(*problems or ["All is well."], sep="\n")
    return int(bool(problems))


def _summarize(trials: Sequence[Trial], reach: Reach) -> None:
    print("Branches that no case takes:", *reach.missed_branches, sep="\n    ")
    for trial in trials:
        if trial.fault.survives:
            print(f"{trial.fault.id} is known to survive. {trial.fault.survives}")
    for system in sorted({trial.fault.system for trial in trials}):
        of_system = [trial for trial in trials if trial.fault.system == system]
        print(f"{system}: {sum(bool(trial.case) for trial in of_system)} of {len(of_system)} faults caught")
    print(f"{reach.branch_count - len(reach.missed_branches)} of {reach.branch_count} branches taken")


def _problems(trials: Sequence[Trial], reach: Reach) -> Iterator[str]:
    for trial in trials:
        if trial.problem:
            yield f"{trial.fault.id}. {trial.problem}"
        elif trial.case and trial.fault.survives:
            yield f"{trial.fault.id} is caught by {trial.case}. Remove the reason why it survives."
        elif not trial.case and not trial.fault.survives:
            yield f"{trial.fault.id} survives. Add a case that catches it, or say why none can."
    if sum(bool(trial.case) for trial in trials) < _LEAST_SHARE * len(trials):
        yield f"Fewer than {_LEAST_SHARE:.0%} of the faults are caught."
    if len(reach.missed_branches) > (1 - _LEAST_SHARE) * reach.branch_count:
        yield f"Fewer than {_LEAST_SHARE:.0%} of the branches are taken."


if __name__ == "__main__":
    task.run(main, __doc__)
