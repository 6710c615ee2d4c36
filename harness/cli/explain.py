"""Find the first op at which two exports, or one model on two runtimes, part. This runs the models' code.

example: tfharness explain models/ranker/6 models/ranker/7
         tfharness explain models/ranker/7 --tf 2.15,2.22
"""

import argparse

from harness.cli import models, options, output
from harness.matrix.targets import select_targets
from harness.models.explain.run import explain_models
from harness.models.savedmodel.read import read_model
from harness.results.errors import BadInputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a model; if it is the only one, name two runtimes")
    parser.add_argument("new", metavar="NEW", nargs="?", help="another export of it")
    options.add_targets(parser, "the newest")
    models.add_running(parser)


def execute(arguments: argparse.Namespace) -> int:
    tf = arguments.tf
    if tf is None and not arguments.python:
        tf = "newest"
    targets = select_targets(tf, arguments.python, arguments.extras, needs_tools=False)
    if arguments.new and len(targets) != 1:
        raise BadInputError("Two models are explained on one runtime. Name only one runtime, or only one model.")
    if not arguments.new and len(targets) != 2:
        raise BadInputError(
            "One model is explained on two runtimes. Name two, as in --tf 2.15,2.22, or a second model."
        )
    output.check_destination(arguments)
    old = read_model(arguments.old)
    new = read_model(arguments.new) if arguments.new else old
    requests, settings = models.running(arguments, targets, [old])
    return output.finish(explain_models(old, new, requests, settings), arguments, settings.scheduler)
