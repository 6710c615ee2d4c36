"""Measure how often `bench` raises a false alarm on this machine, and what it catches.

example: tfharness calibrate --runs 20
"""

import argparse
import functools

from harness.bench.calibration import calibrate
from harness.cli import options, output, progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--runs", type=options.count, default=20, metavar="N", help="whole comparisons to make (default: 20)"
    )
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    scheduler = progress.scheduler()
    (run,) = scheduler.run({"run": functools.partial(calibrate, arguments.runs)}).values()
    output.show(run, arguments)
    return output.exit_code(run, scheduler)
