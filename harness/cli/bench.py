"""Compare the speed of two TF versions, revisions, implementations or interpreters, on benchmarks or a model.

example: tfharness bench --baseline git:main --candidate tf:2.22 -k finalizer
"""

import argparse
from pathlib import Path

from harness.bench.model.run import ModelChoice, run_model_benchmarks
from harness.bench.plan import DEFAULT_BUDGET, BenchPlan
from harness.bench.run import run_benchmarks
from harness.bisect.commands import with_bisect_commands
from harness.bundled import bundled_suites
from harness.cli import models, options, output, progress
from harness.models.loaders import LoaderName
from harness.results.errors import BadInputError

_DEVICES = {"cpu": "", "gpu": "GPU:0"}
_MODEL_LOADERS = (LoaderName.PYTHON,)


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
    parser.add_argument("--tf", default="", metavar="VERSION", help="the runtime, if neither side names one")
    parser.add_argument("--model", metavar="MODEL", help="time this SavedModel instead. This runs its code")
    parser.add_argument("--inputs", type=Path, metavar="FILE", help="its requests, as for `check`")
    models.add_loaders(parser, default=_MODEL_LOADERS)
    options.add_imports(parser)
    options.add_device(parser)
    options.add_extras(parser)
    options.add_keyword(parser)
    parser.add_argument("--full", action="store_true", help="also the slow, large sizes")
    parser.add_argument(
        "--in-turns", action="store_true", help="use only wall time, and never make two timed calls at once"
    )
    parser.add_argument(
        "--least-effect", type=options.positive, default=3.0, metavar="PERCENT", help="worth reporting (default: 3)"
    )
    parser.add_argument(
        "--budget",
        type=options.positive,
        default=DEFAULT_BUDGET,
        metavar="SECONDS",
        help=f"within which more pairs are added to the first four (default: {DEFAULT_BUDGET:g})",
    )
    parser.add_argument(
        "--timeout", type=options.positive, default=600.0, metavar="SECONDS", help="for one call (default: 600)"
    )
    options.add_output(parser)


def execute(arguments: argparse.Namespace) -> int:
    if arguments.model is not None and arguments.paths:
        raise BadInputError("A run times either --model or benchmark files. Give one of them.")
    if arguments.model is None and (arguments.inputs or arguments.imports or arguments.loaders is not _MODEL_LOADERS):
        raise BadInputError("--inputs, --import and --loader are about a model. Give --model, or leave them out.")
    plan = BenchPlan(
        paths=[path.resolve() for path in arguments.paths or arguments.settings.benchmarks] or [bundled_suites()],
        keyword=arguments.keyword,
        full=arguments.full,
        device=_DEVICES[arguments.device],
        least_effect=arguments.least_effect / 100,
        budget=arguments.budget,
        timeout=arguments.timeout,
        extras=arguments.extras,
        in_turns=arguments.in_turns,
        tf=arguments.tf,
    )
    output.check_destination(arguments)
    scheduler = progress.scheduler()
    if arguments.model is None:
        run = run_benchmarks(arguments.baseline, arguments.candidate, plan, scheduler)
    else:
        choice = ModelChoice(arguments.model, arguments.inputs, arguments.loaders, arguments.imports)
        run = run_model_benchmarks(arguments.baseline, arguments.candidate, choice, plan, scheduler)
    return output.finish(with_bisect_commands(run), arguments, scheduler)
