"""Find the first commit, TensorFlow release or version of a package at which a case or a benchmark goes bad.

example: tfharness bisect --good git:v1.4 --bad git:HEAD --suites tests --with . --tf 2.22
         tfharness bisect --good tf:2.22+keras==3.13.2 --bad tf:2.22 -k "sweep and LSTM"
"""

import argparse
import dataclasses
import sys
from pathlib import Path

from harness.bench.plan import BenchPlan
from harness.bench.sides import SideSettings, parse_side
from harness.bisect import journal
from harness.bisect.benchmarks import BenchmarkTrials
from harness.bisect.cases import CaseTrials
from harness.bisect.run import Bisect
from harness.bisect.steps import span_between
from harness.bundled import bundled_suites
from harness.cli import options, output, progress, pytest_arguments
from harness.conformance.plan import Plan
from harness.report.wording import printable
from harness.results.errors import BadInputError, CancelledError
from harness.results.model import BUILT_IN
from harness.results.status import ExitCode

_BUDGET = 60.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for flag, role in (("--good", "where it was right"), ("--bad", "where it is wrong")):
        parser.add_argument(
            flag, required=True, metavar="SIDE", help=f"{role}: git:REF, tf:2.15 or tf:2.22+keras==3.6.0"
        )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--tf", metavar="VERSION", help="the runtime of git: sides (default for cases: the newest)")
    where.add_argument("--python", metavar="PATH", help="an interpreter for them")
    options.add_suites(parser)
    parser.add_argument(
        "--benchmarks",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="search these benchmarks, or with no PATH the bundled",
    )
    options.add_keyword(parser)
    parser.add_argument("--case", action="append", default=[], metavar="ID", help="only this case or benchmark")
    options.add_extras(parser)
    parser.add_argument("--impl", action="append", metavar="NAME", help="as for `conformance`")
    parser.add_argument("--expectations", action="append", type=Path, default=[], metavar="FILE", help="the same")
    parser.add_argument("--full", action="store_true", help="also the slow cases or the large sizes")
    options.add_device(parser)
    parser.add_argument("--in-turns", action="store_true", help="as for `bench`")
    parser.add_argument(
        "--least-effect", type=options.positive, default=3.0, metavar="PERCENT", help="worth a search (default: 3)"
    )
    parser.add_argument(
        "--budget", type=options.positive, default=_BUDGET, metavar="SECONDS", help="of each timing (default: 60)"
    )
    parser.add_argument(
        "--repeat", type=options.count, default=1, metavar="N", help="for a flaky case: a side must be good N times"
    )
    parser.add_argument("--restart", action="store_true", help="forget the trials of a bisect that was stopped")
    options.add_workers(parser, jobs=None)
    options.add_output(parser)
    pytest_arguments.add_to(parser)


def execute(arguments: argparse.Namespace) -> int:
    trials = _cases(arguments) if arguments.benchmarks is None else _benchmarks(arguments)
    span = span_between(*_sides(arguments))
    output.check_destination(arguments)
    path = journal.file_for(span, trials)
    if arguments.restart:
        path.unlink(missing_ok=True)
    _say(f"{len(span.steps)} steps lead from {span.good.label} to {span.bad.label}.")
    try:
        run = Bisect(span, trials, journal.Journal.open(path), arguments.repeat, _say).run()
    except CancelledError:
        output.complain("Interrupted. The same command goes on from here.")
        return ExitCode.INTERRUPTED
    return output.finish(run, arguments)


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _sides(arguments: argparse.Namespace) -> list[SideSettings]:
    sides = [parse_side(arguments.good), parse_side(arguments.bad)]
    if arguments.benchmarks is None and any(side.impl for side in sides):
        raise BadInputError("impl: in a side is for the bundled benchmarks. For cases, give --impl.")
    if any(side.names_a_runtime for side in sides):
        if arguments.tf or arguments.python:
            raise BadInputError("A side names its runtime already. Leave out --tf and --python.")
        return sides
    if arguments.python:
        return [dataclasses.replace(side, python=arguments.python) for side in sides]
    default = "newest" if arguments.benchmarks is None else ""  # For benchmarks, that of `bench`.
    return [dataclasses.replace(side, tf=arguments.tf or arguments.settings.last_runtime or default) for side in sides]


def _cases(arguments: argparse.Namespace) -> CaseTrials:
    if arguments.device != "cpu" or arguments.in_turns:
        raise BadInputError("--device and --in-turns are for benchmarks. Give --benchmarks, or leave them out.")
    plan = Plan(
        arguments.suites,
        implementations=tuple(dict.fromkeys(arguments.impl or BUILT_IN)),
        keyword=arguments.keyword,
        cases=tuple(arguments.case),
        timeout=arguments.timeout,
        expectations=tuple(arguments.expectations),
        full=arguments.full,
    )
    plan = pytest_arguments.applied(plan, arguments, targets=[])
    return CaseTrials(plan, arguments.extras, arguments.repeat, pytest_arguments.scheduler(plan, arguments.jobs))


def _benchmarks(arguments: argparse.Namespace) -> BenchmarkTrials:
    if arguments.suites != arguments.settings.suites or arguments.impl or arguments.expectations or arguments.pytest:
        raise BadInputError("--suites, --impl, --expectations and `--` are for cases. Leave out those or --benchmarks.")
    plan = BenchPlan(
        paths=[path.resolve() for path in arguments.benchmarks or arguments.settings.benchmarks] or [bundled_suites()],
        keyword=arguments.keyword,
        names=arguments.case,
        full=arguments.full,
        device="GPU:0" if arguments.device == "gpu" else "",
        least_effect=arguments.least_effect / 100,
        budget=arguments.budget,
        timeout=arguments.timeout,
        extras=arguments.extras,
        in_turns=arguments.in_turns,
    )
    return BenchmarkTrials(plan, progress.scheduler())
