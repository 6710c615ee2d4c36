"""Seed changes in published models, and measure how many `diff` catches with no requests given.

examples:
  nox -s power
  nox -s power -- -k taxi --changes 30 --seed 7
"""

import argparse
import random
import tempfile
from pathlib import Path

from harness.cli import options
from harness.matrix import runtimes
from harness.matrix.targets import managed
from harness.models.loaders import LoaderName
from harness.models.runs.runner import RunSettings
from harness.models.savedmodel.read import read_model
from harness.results.errors import BadInputError
from harness.results.status import ExitCode
from harness.workers.jobs import Job, Scheduler
from maintenance import task
from maintenance.power import changes, published, rewrites, summary
from maintenance.power.edit import slimmed
from maintenance.power.flow import Flow
from maintenance.power.trials import Trial, try_edit
from maintenance.warm_workers import reusing_workers

_TIMEOUT = 120


def main(parser: argparse.ArgumentParser) -> int:
    parser.add_argument("-k", dest="texts", nargs="+", default=[""], metavar="TEXT", help="parts of models' names")
    parser.add_argument("--models", type=Path, metavar="DIR", help="fetch nothing, and read each model from DIR/NAME")
    parser.add_argument("--changes", type=options.count, default=6, metavar="N", help="for each model (default: 6)")
    parser.add_argument("--rewrites", type=options.count, default=2, metavar="N", help="for each model (default: 2)")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="of the draw (default: 0)")
    arguments = parser.parse_args()
    chosen = [model for model in published.listed() if any(text in model.name for text in arguments.texts)]
    if not chosen:
        raise BadInputError(
            f"No model has {' or '.join(arguments.texts)} in its name. See maintenance/power/models.toml."
        )
    originals = {}
    for each in chosen:
        folder = arguments.models / each.name if arguments.models else each.fetch(Job())
        originals[each.name] = read_model(str(folder))
    target = managed(runtimes.listed()[-1])
    target.prepare(Job(show=print))
    settings = RunSettings([target], Scheduler(), _TIMEOUT, loaders=[LoaderName.SESSION])

    changed: list[Trial] = []
    rewritten: list[Trial] = []
    with reusing_workers(), tempfile.TemporaryDirectory(prefix="tfharness-") as scratch:
        for name, original in originals.items():
            model = slimmed(original, Path(scratch, name))
            flow, seed = Flow(model.graph), f"{arguments.seed} {name}"  # So that -k draws what a whole run does.
            for trials, edits in (
                (changed, changes.draw(flow, arguments.changes, random.Random(seed))),
                (rewritten, rewrites.draw(model.graph, flow, arguments.rewrites, random.Random(seed))),
            ):
                for edit in edits:
                    trials.append(try_edit(name, model, edit, settings))
                    print(trials[-1], flush=True)

    print("", *summary.table("Changes, by model", changed, lambda trial: trial.model), sep="\n")
    print("", *summary.table("Changes, by kind", changed, lambda trial: trial.edit.kind), sep="\n")
    print("", *summary.table("Rewrites that change nothing", rewritten, lambda trial: trial.edit.kind), sep="\n")
    problems = list(summary.problems(changed, rewritten))
    print("", *problems or ["All is well."], sep="\n")
    return ExitCode.FAILURE if problems else ExitCode.SUCCESS


if __name__ == "__main__":
    task.run(main, __doc__)
