"""Measure how often `bench` raises a false alarm on this machine, and what it catches.

example: tfharness calibrate --runs 20
"""

import argparse
import functools

from harness.bench.calibration import calibrate
from harness.bench.sides import parse_sides
from harness.cli import options, output, progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--runs", type=options.count, default=20, metavar="N", help="whole comparisons to make (default: 20)"
    )
    parser.add_argument("--tf", default="newest", metavar="VERSION", help="for the TensorFlow work (default: newest)")
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    runtime = parse_sides([f"tf:{arguments.tf}"], extras=(), is_bundled=False, on_gpu=False)[0].target
    scheduler = progress.scheduler()
    (run,) = scheduler.run({"run": functools.partial(calibrate, arguments.runs, runtime)}).values()
    output.show(run, arguments)
    return output.exit_code(run, scheduler)
