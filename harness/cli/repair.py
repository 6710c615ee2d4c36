"""Write a copy of a SavedModel that runs on a runtime, and prove that it gives the same answers. This runs its code.

example: tfharness repair models/ranker/7 repaired/ranker/7 --tf 2.22
"""

import argparse
from pathlib import Path

from harness.cli import models, output
from harness.matrix import runtimes
from harness.matrix.targets import Target, select_targets
from harness.models.repair.repair import repair_model
from harness.models.savedmodel.read import read_model
from harness.results.errors import BadInputError, CancelledError
from harness.results.status import ExitCode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="it is never changed")
    parser.add_argument("destination", type=Path, metavar="DESTINATION", help="a new folder for the copy")
    parser.add_argument("--tf", required=True, metavar="VERSION", help="the release that the copy must run on")
    models.add_running(parser)


def execute(arguments: argparse.Namespace) -> int:
    def target_named(tf: str) -> Target:
        targets = select_targets(tf, [], arguments.extras, needs_tools=False)
        if len(targets) > 1:
            raise BadInputError("A repair is for one runtime. Name only one, such as the oldest that you serve on.")
        return targets[0]

    target = target_named(arguments.tf)
    if target.name not in (runtime.name for runtime in runtimes.listed()):
        raise BadInputError(f"There is no snapshot of TF {target.name}. Name its release.")
    output.check_destination(arguments)
    source = read_model(arguments.model)
    requests, settings = models.running(arguments, [target], [source])
    try:
        run = repair_model(source, arguments.destination, requests, settings, target_named)
    except CancelledError:
        output.complain("Interrupted. Nothing was written.")
        return ExitCode.INTERRUPTED
    return output.finish(run, arguments, settings.scheduler)
