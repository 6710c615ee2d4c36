"""Say whether a new model would break the clients of an old one. This runs both models' code.

example: tfharness diff models/ranker/6 models/ranker/7
"""

import argparse
import dataclasses

from harness.cli import models, options, output
from harness.matrix.targets import select_targets
from harness.models.diff import diff_models
from harness.models.explain.command import differs_against, explain_command, with_command
from harness.models.keras_runs.tracing import as_saved_models
from harness.models.read import read_any_model
from harness.results.errors import BadInputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="the model that clients know")
    parser.add_argument("new", metavar="NEW", help="the one that would replace it")
    options.add_targets(parser, "the newest")
    options.add_device(parser)
    models.add_running(parser)


def execute(arguments: argparse.Namespace) -> int:
    tf = arguments.tf
    if tf is None and not arguments.python:
        tf = "newest"
    targets = select_targets(
        tf, arguments.python, arguments.extras, needs_tools=False, on_gpu=arguments.device == "gpu"
    )
    if len(targets) > 1:
        raise BadInputError("A diff runs both models on one runtime. Name only one.")
    output.check_destination(arguments)
    old, new = read_any_model(arguments.old), read_any_model(arguments.new)
    requests, settings = models.running(arguments, targets, [old])
    old, new = as_saved_models([old, new], settings)
    run = diff_models(old, new, requests, settings)
    if arguments.device == "gpu":  # `explain` runs only on the CPU.
        return output.finish(run, arguments, settings.scheduler)
    command = explain_command([arguments.old, arguments.new], arguments.inputs, settings)
    results = [with_command(result, command) if differs_against(result) else result for result in run.results]
    return output.finish(dataclasses.replace(run, results=results), arguments, settings.scheduler)
