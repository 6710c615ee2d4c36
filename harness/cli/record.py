"""Record what upstream does, for the runtimes that do not have it.

example: tfharness record --tf 2.15 -k estimator
"""

import argparse
import sys
from pathlib import Path

import harness
from harness.cli import options, output, progress
from harness.conformance.plan import Plan
from harness.conformance.recorder import record
from harness.conformance.validation import check_plan
from harness.matrix.runtimes import LAST_WITH_EVERY_UPSTREAM
from harness.matrix.targets import select_targets
from harness.results.errors import BadInputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_targets(parser, LAST_WITH_EVERY_UPSTREAM)
    options.add_extras(parser)
    options.add_keyword(parser)
    options.add_suites(parser)
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    if arguments.tf is None and not arguments.python:
        arguments.tf = LAST_WITH_EVERY_UPSTREAM
    target, *others = select_targets(arguments.tf, arguments.python, arguments.extras)
    if others:
        raise BadInputError("A recording comes from one runtime. Name only one.")
    plan = Plan(arguments.suites, ("upstream",), arguments.keyword, record=True)
    if plan.suites.is_relative_to(Path(harness.__file__).parent):
        raise BadInputError("The installed suites are never changed. Give your own with --suites, or use a checkout.")
    check_plan(plan, [target])
    scheduler = progress.scheduler()
    run, files = record(plan, target, scheduler)
    for file in files:
        print(f"Recorded {file}", file=sys.stderr)
    output.show(run, arguments)
    return output.exit_code(run, scheduler)
