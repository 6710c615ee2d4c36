"""Measure how often `bench` raises a false alarm on this machine, and what it catches.

example: tfharness calibrate --runs 20
"""

import argparse

from harness.bench import machine
from harness.bench.calibration import Calibration
from harness.cli import options, output
from harness.cli.jobs import run_jobs
from harness.results.model import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--runs", type=options.count, default=20, metavar="N", help="whole comparisons to make (default: 20)"
    )
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    calibration = Calibration(arguments.runs)
    finished = run_jobs({"run": calibration.run}, 1)
    run = Run("calibrate", calibration.results(), context={"machine": machine.describe()})
    output.show(run, arguments)
    return run.exit_code if finished else output.INTERRUPTED
