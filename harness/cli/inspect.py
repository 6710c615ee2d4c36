"""Say what a SavedModel holds and which runtimes can run it. It needs no TensorFlow, and executes nothing.

example: tfharness inspect models/ranker --tf 2.16
"""

import argparse
import dataclasses

from harness.cli import models, options, output
from harness.matrix import runtimes
from harness.models import describing
from harness.results.errors import BadInputError
from harness.results.model import Result, Run
from harness.results.status import Status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", nargs="+", metavar="MODEL", help="a folder, its saved_model.pb, or a parent of versions"
    )
    parser.add_argument("--tf", metavar="LIST", help="exit 1 if a model breaks on one of these")
    options.add_output(parser)


def execute(arguments: argparse.Namespace) -> int:
    named = [] if arguments.tf is None else [runtime.name for runtime in runtimes.select(arguments.tf)]
    if unlisted := sorted(set(named) - {runtime.name for runtime in runtimes.listed()}):
        raise BadInputError(f"There is no snapshot of TF {unlisted[0]}. Name its release, or use `tfharness check`.")
    output.check_destination(arguments)
    found, results = models.read_all(arguments.models)
    described = {}
    for label, model in found.items():
        verdicts = describing.portability(model)
        described[model.given] = describing.facts(model, verdicts)
        for runtime, verdict in verdicts.items():
            is_advisory = verdict.status == "breaks" and runtime not in named
            result = Result(
                label, runtime, Status.named(verdict.status), case=label, model=model.given, advisory=is_advisory
            )
            results.append(dataclasses.replace(result.with_findings(verdict.findings), detail=verdict.detail))
    run = Run("inspect", results, context={"models": described})
    output.publish(run, arguments)
    return run.strict_exit_code(arguments.strict)
