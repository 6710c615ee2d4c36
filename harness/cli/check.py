"""Load and run SavedModels on each runtime, and compare the answers with the first's. This runs the models' code.

example: tfharness check models/ranker --tf 2.15,2.22 --inputs requests.json
"""

import argparse
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.cli import models, options, output
from harness.cli.jobs import run_jobs
from harness.matrix.targets import Target, select_targets
from harness.models import checking, requests
from harness.models.making import Request
from harness.models.reading import Model
from harness.models.running import LOADERS, Runner, Trial
from harness.models.trials import trials_for
from harness.results.errors import BadInputError
from harness.results.model import Result, Run

Given = Mapping[str, list[Request]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", nargs="+", metavar="MODEL", help="a folder, its saved_model.pb, or a parent of versions"
    )
    options.add_targets(parser, "HARNESS_TF, or 2.12, 2.15 and the newest")
    parser.add_argument("--save-inputs", type=Path, metavar="FILE", help="write the requests that worked, for --inputs")
    models.add_running(parser)


def execute(arguments: argparse.Namespace) -> int:
    if arguments.save_inputs and len(arguments.models) > 1:
        raise BadInputError("--save-inputs holds the requests of one model. Check one at a time.")
    targets = select_targets(arguments.tf, arguments.python, needs_tools=False)
    output.check_destination(arguments)
    given = requests.read(arguments.inputs) if arguments.inputs else []
    found, problems = models.read_all(arguments.models)
    fitting = {}
    for label, model in found.items():
        try:
            fitting[label] = model, requests.fitted(model, given)
        except BadInputError as error:
            problems.append(models.refused(model.given, error))
    results, worked, finished = check(fitting, targets, arguments)
    if arguments.save_inputs and worked:
        requests.save(arguments.save_inputs, worked)
    run = Run("check", [*problems, *results])
    output.publish(run, arguments)
    return run.strict_exit_code(arguments.strict) if finished else output.INTERRUPTED


def check(
    found: Mapping[str, tuple[Model, Given]], targets: Sequence[Target], arguments: argparse.Namespace
) -> tuple[list[Result], Given, bool]:
    """The results, the requests that worked by signature, and whether it ran to the end."""
    results: list[Result] = []
    labels: dict[Trial, str] = {}
    with tempfile.TemporaryDirectory(prefix="tfharness-") as scratch:
        for label, (model, given) in found.items():
            for each in trials_for(model, given, Path(scratch), arguments.allow_writes):
                if isinstance(each, Trial):
                    labels[each] = label
                else:
                    results += [
                        checking.result_for(model, label, loader, each[0], t.name, *each[1:])
                        for t in targets
                        for loader in LOADERS
                    ]
        runners = [Runner(target, list(labels), arguments.timeout) for target in targets]
        finished = run_jobs({runner.target.name: runner.run for runner in runners}, arguments.jobs)
    worked = {}
    for trial, label in labels.items():
        results += checking.judge(trial, label, runners)
        keys = {
            key
            for runner in runners
            for loader in LOADERS
            if (trial, loader) in runner.outcomes
            for key in runner.outcomes[trial, loader].outputs
        }
        worked[trial.signature] = [trial.request(key) for key in sorted(keys)]
    return [*(problem for runner in runners for problem in runner.problems), *results], worked, finished
