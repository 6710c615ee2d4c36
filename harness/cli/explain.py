"""Find the first op or layer at which two models, or one on two runtimes, part. This runs the models' code.

example: tfharness explain models/ranker/6 models/ranker/7
         tfharness explain models/ranker/7 --tf 2.15,2.22
         tfharness explain scorer.h5 --tf 2.22
"""

import argparse

from harness.cli import models, options, output
from harness.matrix.targets import select_targets
from harness.models.explain.run import explain_models
from harness.models.keras_files.model import KerasFile
from harness.models.keras_runs.explain import explain_keras_files
from harness.models.keras_runs.tracing import as_saved_models
from harness.models.read import read_any_model
from harness.results.errors import BadInputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "old", metavar="OLD", help="a model; if it is the only one, name two runtimes, or one for a Keras file"
    )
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
    output.check_destination(arguments)
    old = read_any_model(arguments.old)
    new = read_any_model(arguments.new) if arguments.new else old
    if new is old and len(targets) not in ((1, 2) if isinstance(old, KerasFile) else (2,)):
        raise BadInputError(
            "One model is explained on two runtimes. Name two, as in --tf 2.15,2.22, or a second model."
        )
    requests, settings = models.running(arguments, targets, [old])
    if isinstance(old, KerasFile) and isinstance(new, KerasFile):
        run = explain_keras_files(old, new, requests, settings)
    else:
        old, new = as_saved_models([old, new], settings)
        run = explain_models(old, new, requests, settings)
    return output.finish(run, arguments, settings.scheduler)
