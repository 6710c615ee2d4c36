"""A conformance run: a plan and its runtimes in, results out."""

import dataclasses
import difflib
from collections.abc import Iterator, Sequence

from harness.conformance import expectations, provenance
from harness.conformance.expectations import Expectation
from harness.conformance.launcher import launcher_for
from harness.conformance.layout import expectations_files
from harness.conformance.plan import Plan
from harness.conformance.pool import WorkerPool
from harness.conformance.runtime_run import RuntimeRun
from harness.matrix.targets import Target
from harness.results.changes import lies_in
from harness.results.evidence import require_evidence
from harness.results.model import Part, Result, Run
from harness.results.status import Status
from harness.results.subject import WholeRun
from harness.workers.jobs import Scheduler


def run_suites(plan: Plan, targets: Sequence[Target], scheduler: Scheduler) -> Run:
    """Run the cases of `plan` on each of `targets`."""
    runtime_runs = run_on_each(plan, targets, load_expectations(plan), scheduler)
    results = [result for runtime_run in runtime_runs for result in runtime_run.results()]
    results += _unknown_cases(plan, runtime_runs)
    return require_evidence(Run("conformance", results, [runtime_run.part for runtime_run in runtime_runs]))


def run_on_each(
    plan: Plan, targets: Sequence[Target], known_failures: Sequence[Expectation], scheduler: Scheduler
) -> list[RuntimeRun]:
    """Return the finished run of each target."""
    part = Part(
        runtime="",
        shard=plan.shard,
        shards=plan.shards,
        selection=plan.selection,
        implementations=sorted(plan.implementations),
        commit=plan.commit or provenance.current_commit(),
        code_digest=provenance.code_digest(plan.suites),
    )
    with launcher_for(plan) as launcher:
        runtime_runs = [
            RuntimeRun(target, plan, known_failures, dataclasses.replace(part, runtime=target.name), launcher)
            for target in targets
        ]
        WorkerPool(runtime_runs, scheduler).run()
    return runtime_runs


def _unknown_cases(plan: Plan, runtime_runs: Sequence[RuntimeRun]) -> Iterator[Result]:
    """Yield a `bad_input` result for each `--case` that names nothing on any runtime that could be asked."""
    collections = [runtime_run.collection for runtime_run in runtime_runs if runtime_run.collection]
    if not collections:
        return
    names = {name for collection in collections for variant in collection.matching for name in variant.names}
    broken_modules = {module for collection in collections for module in collection.broken_modules}
    for case in dict.fromkeys(plan.cases):
        if case in names or any(lies_in(case, module) for module in broken_modules):
            continue
        remedy = "Give an id from a report, or select by words with -k."
        if plan.keyword:
            remedy = "Check it, and that -k does not leave it out."
        elif similar := difflib.get_close_matches(case, names, n=1):
            remedy = f"The nearest is {similar[0]}."
        yield Result(WholeRun(f"--case {case}"), "", Status.BAD_INPUT, f"--case {case} names no case. {remedy}")


def load_expectations(plan: Plan) -> list[Expectation]:
    """Return those of the suites and of the user's files."""
    files = [*expectations_files(plan.suites), *plan.expectations]
    return [expectation for file in files for expectation in expectations.load(file)]
