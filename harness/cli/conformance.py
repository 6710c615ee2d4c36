"""Run the conformance suites on each runtime.

example: tfharness conformance --tf 2.15,2.22 -k finalizers
"""

import argparse
from pathlib import Path

from harness.cli import options, output
from harness.cli.jobs import run_jobs
from harness.conformance import expectations
from harness.conformance.layout import expectations_file
from harness.conformance.plan import BUILT_IN, Plan
from harness.conformance.supervisor import Supervisor
from harness.matrix.targets import select_targets
from harness.results.model import Run, require_a_tested_case


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_targets(parser, "HARNESS_TF, or 2.12, 2.15 and the newest")
    parser.add_argument(
        "--impl", action="append", metavar="NAME", help="reference, upstream or your module (default: the first two)"
    )
    options.add_keyword(parser)
    parser.add_argument("--case", action="append", default=[], metavar="ID", help="only this case")
    parser.add_argument("--shard", type=options.shard, default=(1, 1), metavar="I/N", help="only the Ith of N shares")
    parser.add_argument(
        "--expectations", action="append", type=Path, default=[], metavar="FILE", help="your own known failures"
    )
    options.add_suites(parser)
    options.add_workers(parser)
    options.add_output(parser)


def execute(arguments: argparse.Namespace) -> int:
    implementations = tuple(dict.fromkeys(arguments.impl or BUILT_IN))
    plan = Plan(
        arguments.suites, implementations, arguments.keyword, tuple(arguments.case), arguments.shard, arguments.timeout
    )
    targets = select_targets(arguments.tf, arguments.python)
    plan.check(targets)
    output.check_destination(arguments)
    files = [*filter(Path.exists, [expectations_file(plan.suites)]), *arguments.expectations]
    known = [entry for path in files for entry in expectations.load(path)]

    lanes = 1 if plan.cases else max(1, arguments.jobs // len(targets))
    supervisors = [Supervisor(target, plan, known, lanes) for target in targets]
    finished = run_jobs({each.target.name: each.run for each in supervisors}, arguments.jobs)
    results = [result for each in supervisors for result in each.results]
    run = require_a_tested_case(Run("conformance", results, [each.part for each in supervisors]))
    output.publish(run, arguments)
    return run.exit_code if finished else output.INTERRUPTED
