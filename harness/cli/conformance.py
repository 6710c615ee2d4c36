"""Run the conformance suites on each runtime.

example: tfharness conformance --tf 2.15,2.22 -k finalizers
"""

import argparse
from pathlib import Path

from harness.bisect.commands import with_bisect_commands
from harness.cli import options, output, pytest_arguments
from harness.conformance import kept_files, last_failures
from harness.conformance.plan import Plan
from harness.conformance.run import run_suites
from harness.conformance.validation import check_plan
from harness.matrix.targets import select_targets
from harness.report import folder
from harness.results.model import BUILT_IN


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_targets(parser, "HARNESS_TF, or 2.12, 2.15 and the newest")
    options.add_device(parser)
    options.add_extras(parser)
    parser.add_argument(
        "--impl", action="append", metavar="NAME", help="reference, upstream or your module (default: the first two)"
    )
    options.add_keyword(parser)
    parser.add_argument("--case", action="append", default=[], metavar="ID", help="only this case")
    parser.add_argument("--full", action="store_true", help="also the slow cases, as with --tf all, -k or --case")
    parser.add_argument("--shard", type=options.shard, default=(1, 1), metavar="I/N", help="only the Ith of N shares")
    parser.add_argument(
        "--expectations", action="append", type=Path, default=[], metavar="FILE", help="your own known failures"
    )
    options.add_suites(parser)
    options.add_workers(parser, jobs=None)
    options.add_output(parser)
    pytest_arguments.add_to(parser)


def execute(arguments: argparse.Namespace) -> int:
    shard, shards = arguments.shard
    kept = (arguments.out or folder.LATEST) / kept_files.FOLDER
    plan = Plan(
        arguments.suites,
        implementations=tuple(dict.fromkeys(arguments.impl or BUILT_IN)),
        keyword=arguments.keyword,
        cases=tuple(arguments.case),
        shard=shard,
        shards=shards,
        timeout=arguments.timeout,
        expectations=tuple(arguments.expectations),
        full=arguments.full or arguments.tf == "all",
        kept_files=kept,
    )
    targets = select_targets(arguments.tf, arguments.python, arguments.extras, on_gpu=arguments.device == "gpu")
    plan = pytest_arguments.applied(plan, arguments, targets)
    check_plan(plan, targets)
    output.check_destination(arguments)
    kept_files.clear(kept)
    scheduler = pytest_arguments.scheduler(plan, arguments.jobs)
    run = run_suites(plan, targets, scheduler)
    last_failures.remember(plan.suites, run)
    return output.finish(with_bisect_commands(run), arguments, scheduler)
