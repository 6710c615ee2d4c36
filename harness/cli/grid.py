"""Write a set of models on each runtime and read them on each, and score `inspect` against what happens.

example: tfharness grid --tf 2.12,2.15,2.22
"""

import argparse
import tempfile
from pathlib import Path

from harness.bundled import bundled_suites
from harness.cli import options, output, progress
from harness.matrix.targets import select_targets
from harness.models.grid import run_grid
from harness.models.grid_writer import GridModels
from harness.models.runs.runner import RunSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tf", metavar="LIST", help="default: HARNESS_TF, or 2.12, 2.15 and the newest")
    parser.add_argument(
        "--model", action="append", default=[], metavar="NAME", help="only this model, or those of this file"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the models in this new folder")
    options.add_workers(parser)
    options.add_output(parser)


def execute(arguments: argparse.Namespace) -> int:
    settings = RunSettings(select_targets(arguments.tf, []), progress.scheduler(arguments.jobs), arguments.timeout)
    output.check_destination(arguments)
    sources = [bundled_suites() / "serialization" / name for name in ("grid_models.py", "grid_hazards.py")]
    with tempfile.TemporaryDirectory(prefix="tfharness-") as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        run = run_grid(GridModels(sources, arguments.model, folder), settings)
    return output.finish(run, arguments, settings.scheduler)
