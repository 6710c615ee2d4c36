"""Load and run SavedModels on each runtime, and compare the answers with the first's. This runs the models' code.

example: tfharness check models/ranker --tf 2.15,2.22 --inputs requests.json
"""

import argparse
from pathlib import Path

from harness.cli import models, options, output, progress
from harness.matrix.targets import select_targets
from harness.models.calls.runner import RunSettings
from harness.models.check import check_fleet
from harness.models.fleet import read_fleet
from harness.models.inputs.files import read_requests
from harness.results.errors import BadInputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    models.add_models(parser)
    options.add_targets(parser, "HARNESS_TF, or 2.12, 2.15 and the newest")
    parser.add_argument("--save-inputs", type=Path, metavar="FILE", help="write the requests that worked, for --inputs")
    models.add_loaders(parser)
    models.add_running(parser)


def execute(arguments: argparse.Namespace) -> int:
    if arguments.save_inputs and len(arguments.models) > 1:
        raise BadInputError("--save-inputs holds the requests of one model. Check one at a time.")
    targets = select_targets(arguments.tf, arguments.python, arguments.extras, needs_tools=False)
    output.check_destination(arguments)
    requests = read_requests(arguments.inputs) if arguments.inputs else []
    settings = RunSettings(
        targets,
        progress.scheduler(arguments.jobs),
        arguments.timeout,
        arguments.allow_writes,
        arguments.imports,
        arguments.loaders,
    )
    checked = check_fleet(read_fleet(arguments.models), requests, settings)
    if arguments.save_inputs:
        checked.save_answered(arguments.save_inputs)
    return output.finish(checked.run, arguments, settings.scheduler)
