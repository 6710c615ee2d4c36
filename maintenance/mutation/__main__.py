"""Seed faults in the reference, and see that the suites catch them and cover its branches.

examples:
  nox -s mutation -- -k finalizers
  nox -s mutation -- --draw 100 --seed 7
"""

import argparse
import functools
import random
import tempfile
from collections import deque
from pathlib import Path

from harness.cli import options, progress
from harness.matrix import runtimes
from harness.matrix.environments import build_runtime
from harness.results.errors import BadInputError
from harness.workers.environment import Environment
from harness.workers.jobs import Job
from maintenance import task
from maintenance.mutation import drawing, summary, table
from maintenance.mutation.tracing import Tracing
from maintenance.mutation.trials import Trials


def main(parser: argparse.ArgumentParser) -> int:
    parser.add_argument("-k", dest="text", default="", metavar="TEXT", help="of the tables, only faults with this name")
    parser.add_argument("--draw", type=options.count, default=0, metavar="N", help="also try N faults drawn at random")
    parser.add_argument("--seed", type=int, metavar="S", help="of the draw; by default a new one")
    parser.add_argument("--jobs", type=options.count, default=options.JOBS, metavar="N", help="workers at a time")
    arguments = parser.parse_args()
    if arguments.seed is not None and not arguments.draw:
        raise BadInputError("--seed is the seed of a draw. Give --draw N too.")
    listed = [fault for fault in table.load() if arguments.text in fault.id]
    if not listed:
        raise BadInputError(f"No fault has {arguments.text!r} in its name. See maintenance/mutation/faults.")
    seed = random.randrange(1_000_000) if arguments.seed is None else arguments.seed
    drawn = drawing.draw(arguments.draw, seed)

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
        reaching = {fault: reach.cases_for(fault) for fault in (*listed, *drawn)}
    print(*summary.of_branches(reach), sep="\n", flush=True)

    cases = {fault: drawing.affordable(reaching[fault]) if fault.survives else reaching[fault] for fault in listed}
    trials = Trials(environment, deque(cases.items()))
    trials.waiting.extend((fault, drawing.affordable(reaching[fault])) for fault in drawn)
    scheduler.run({f"faults {share + 1}": trials.run for share in shares})
    if drawn:
        print(*summary.of_draw([trials.done[fault] for fault in drawn], reaching, seed), sep="\n")
    of_tables = [trials.done[fault] for fault in listed]
    problems = list(summary.problems(of_tables, reach))
    print(*summary.of_tables(of_tables), *problems or ["All is well."], sep="\n")
    return int(bool(problems))


if __name__ == "__main__":
    task.run(main, __doc__)
