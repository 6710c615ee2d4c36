"""Say what a model holds and which runtimes can run it. It needs no TensorFlow, and executes nothing.

example: tfharness inspect models/ranker --tf 2.16
"""

import argparse

from harness.cli import options, output
from harness.matrix import runtimes
from harness.models.fleet import read_fleet
from harness.models.inspect import inspect_models
from harness.results.errors import BadInputError
from harness.results.model import base_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_models(parser)
    parser.add_argument("--tf", metavar="LIST", help="exit 1 if a model breaks on one of these")
    options.add_output(parser)


def execute(arguments: argparse.Namespace) -> int:
    required = _required_runtimes(arguments.tf)
    output.check_destination(arguments)
    return output.finish(inspect_models(read_fleet(arguments.models), required), arguments)


def _required_runtimes(tf: str | None) -> set[str]:
    if tf is None:
        return set()
    required = {runtime.name for runtime in runtimes.select(tf)}
    if unlisted := set(map(base_of, required)) - {runtime.name for runtime in runtimes.listed()}:
        raise BadInputError(f"There is no snapshot of TF {min(unlisted)}. Name its release, or use `tfharness check`.")
    return required
