"""Write a copy of a model that runs on a runtime, and prove that it gives the same answers. This runs its code.

example: tfharness repair models/ranker/7 repaired/ranker/7 --tf 2.22
         tfharness repair scorer.h5 scorer.keras --tf 2.22
"""

import argparse
from pathlib import Path

from harness.cli import models, output
from harness.matrix import runtimes
from harness.matrix.targets import Target, select_targets
from harness.models.keras_files.model import KerasFile
from harness.models.read import read_any_model
from harness.models.repair.keras.move import move_to_keras_3
from harness.models.repair.repair import repair_model
from harness.results.errors import BadInputError, CancelledError
from harness.results.model import base_of
from harness.results.status import ExitCode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="it is never changed")
    parser.add_argument(
        "destination", type=Path, metavar="DESTINATION", help="a new folder for the copy, or a new .keras file"
    )
    parser.add_argument("--tf", required=True, metavar="VERSION", help="the release that the copy must run on")
    models.add_running(parser)


def execute(arguments: argparse.Namespace) -> int:
    def target_named(tf: str) -> Target:
        targets = select_targets(tf, [], arguments.extras, needs_tools=False)
        if len(targets) > 1:
            raise BadInputError("A repair is for one runtime. Name only one, such as the oldest that you serve on.")
        return targets[0]

    target = target_named(arguments.tf)
    output.check_destination(arguments)
    source = read_any_model(arguments.model)
    requests, settings = models.running(arguments, [target], [source])
    try:
        if isinstance(source, KerasFile):
            if not runtimes.select(arguments.tf)[0].meets(">=2.16"):
                raise BadInputError(
                    f"A Keras file is moved to Keras 3, which TF {target.name} lacks. Name 2.16 or later."
                )
            run = move_to_keras_3(source, arguments.destination, requests, settings)
        elif base_of(target.name) in (runtime.name for runtime in runtimes.listed()):
            run = repair_model(source, arguments.destination, requests, settings, target_named)
        else:
            raise BadInputError(f"There is no snapshot of TF {target.name}. Name its release.")
    except CancelledError:
        output.complain("Interrupted. Nothing was written.")
        return ExitCode.INTERRUPTED
    return output.finish(run, arguments, settings.scheduler)
