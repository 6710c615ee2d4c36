"""A benchmark run: two sides and a plan in, results out."""

import functools

from harness.bench import machine
from harness.bench.comparison import compare
from harness.bench.plan import BenchPlan
from harness.bench.sides import parse_sides
from harness.bundled import bundled_suites
from harness.conformance.validation import check_implementation, check_keyword
from harness.results.errors import BadInputError
from harness.results.evidence import require_evidence
from harness.results.model import Run
from harness.workers.jobs import Scheduler


def run_benchmarks(baseline: str, candidate: str, plan: BenchPlan, scheduler: Scheduler) -> Run:
    """Check what the user asked for, and then compare the two sides that the texts describe."""
    for path in plan.paths:
        if not path.exists():
            raise BadInputError(f"{path} does not exist. Give a file or a folder of benchmarks.")
    is_bundled = all(path.is_relative_to(bundled_suites()) for path in plan.paths)
    sides = parse_sides([baseline, candidate], plan.extras, is_bundled, on_gpu=bool(plan.device), tf=plan.tf)
    for side in sides:
        if side.implementation:
            check_implementation(side.implementation, [side.target])
    check_keyword(plan.keyword)

    hardware = machine.describe(sides[1].target.card)
    (run,) = scheduler.run({"pair": functools.partial(compare, sides, plan, hardware)}).values()
    return require_evidence(run)
