"""Compare the speed of two TF versions, revisions, implementations or interpreters.

example: tfharness bench --baseline git:main --candidate tf:2.22 -k finalizer
"""

import argparse
from pathlib import Path

from harness.bench import machine
from harness.bench.comparison import Comparison
from harness.bench.sides import parse_sides
from harness.cli import options, output
from harness.cli.jobs import run_jobs
from harness.conformance.layout import bundled_suites
from harness.conformance.plan import Plan
from harness.results.errors import BadInputError
from harness.results.model import require_a_tested_case


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="pytest-benchmark files (default: the bundled ones)"
    )
    for role in ("--baseline", "--candidate"):
        parser.add_argument(
            role,
            required=True,
            metavar="SIDE",
            help="tf:2.15, impl:upstream, git:REF or python:PATH; commas combine them",
        )
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    options.add_keyword(parser)
    parser.add_argument("--full", action="store_true", help="also the slow, large sizes")
    parser.add_argument(
        "--least-effect", type=options.positive, default=3.0, metavar="PERCENT", help="worth reporting (default: 3)"
    )
    parser.add_argument(
        "--budget",
        type=options.positive,
        default=420.0,
        metavar="SECONDS",
        help="after which no pair is added to the first four (default: 420)",
    )
    parser.add_argument(
        "--timeout", type=options.positive, default=600.0, metavar="SECONDS", help="for one call (default: 600)"
    )
    options.add_output(parser)


def execute(arguments: argparse.Namespace) -> int:
    paths = [path.resolve() for path in arguments.paths] or [bundled_suites()]
    if absent := [path for path in arguments.paths if not path.exists()]:
        raise BadInputError(f"{absent[0]} does not exist. Give a file or a folder of benchmarks.")
    on_gpu = arguments.device == "gpu"
    is_bundled = all(path.is_relative_to(bundled_suites()) for path in paths)
    sides = parse_sides([arguments.baseline, arguments.candidate], is_bundled, on_gpu)
    for side in sides:
        Plan(bundled_suites(), (side.implementation or "reference",), arguments.keyword).check([side.target])
    output.check_destination(arguments)
    facts = machine.describe() | (machine.require_gpu() if on_gpu else {})

    limits = arguments.least_effect / 100, arguments.budget, arguments.timeout
    comparison = Comparison(sides, paths, arguments.keyword, arguments.full, "GPU:0" if on_gpu else "", *limits)
    finished = run_jobs({"pair": comparison.run}, 1)
    run = require_a_tested_case(comparison.as_run(facts))
    output.publish(run, arguments)
    return run.strict_exit_code(arguments.strict) if finished else output.INTERRUPTED
