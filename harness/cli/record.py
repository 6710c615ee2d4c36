"""Record what upstream does, for the runtimes that do not have it.

example: tfharness record --tf 2.15 -k estimator
"""

import argparse
import sys
from pathlib import Path

import harness
from harness.cli import options, output
from harness.cli.jobs import run_jobs
from harness.conformance import recorder
from harness.conformance.plan import Plan
from harness.conformance.supervisor import Supervisor
from harness.matrix.targets import select_targets
from harness.results.errors import BadInputError
from harness.results.model import Run, require_a_tested_case

_LAST_WITH_EVERY_UPSTREAM = "2.15"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_targets(parser, _LAST_WITH_EVERY_UPSTREAM)
    options.add_keyword(parser)
    options.add_suites(parser)
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    default = None if arguments.python else _LAST_WITH_EVERY_UPSTREAM
    targets = select_targets(default if arguments.tf is None else arguments.tf, arguments.python)
    if len(targets) > 1:
        raise BadInputError("A recording comes from one runtime. Name only one.")
    plan = Plan(arguments.suites, ("upstream",), arguments.keyword, record=True)
    if plan.suites.is_relative_to(Path(harness.__file__).parent):
        raise BadInputError("The installed suites are never changed. Give your own with --suites, or use a checkout.")
    plan.check(targets)
    supervisor = Supervisor(targets[0], plan, [])
    finished = run_jobs({targets[0].name: supervisor.run}, 1)
    for path in recorder.store(supervisor):
        print(f"Recorded {path}", file=sys.stderr)
    run = require_a_tested_case(Run("record", supervisor.results, [supervisor.part]))
    output.show(run, arguments)
    return run.exit_code if finished else output.INTERRUPTED
