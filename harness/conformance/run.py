"""A conformance run: a plan and its runtimes in, results out."""

import dataclasses
import functools
from collections.abc import Sequence

from harness.conformance import expectations
from harness.conformance.expectations import Expectation
from harness.conformance.layout import expectations_file
from harness.conformance.plan import Plan
from harness.conformance.runtime_run import RuntimeRun
from harness.matrix.jobs import Job, Scheduler
from harness.matrix.targets import Target
from harness.results.model import Part, Run, require_a_tested_case


def run_suites(plan: Plan, targets: Sequence[Target], scheduler: Scheduler) -> Run:
    """Run the cases of `plan` on each of `targets`."""
    runtime_runs = run_on_each(plan, targets, _load_expectations(plan), scheduler)
    results = [result for runtime_run in runtime_runs for result in runtime_run.results()]
    return require_a_tested_case(Run("conformance", results, [runtime_run.part for runtime_run in runtime_runs]))


def run_on_each(
    plan: Plan, targets: Sequence[Target], known_failures: Sequence[Expectation], scheduler: Scheduler
) -> list[RuntimeRun]:
    """Return the finished run of each target. With fewer targets than jobs, several workers share one's cases."""
    runtime_runs = [
        RuntimeRun(target, plan, known_failures, Part(target.name, plan.shard, plan.shards, plan.selection))
        for target in targets
    ]
    lanes = 1
    if not plan.cases:
        lanes = max(1, scheduler.at_a_time // len(targets))
    scheduler.run(
        {
            f"{runtime_run.target.name} lane {lane}": functools.partial(_work, runtime_run)
            for runtime_run in runtime_runs
            for lane in range(lanes)
        }
    )
    return runtime_runs


def _work(runtime_run: RuntimeRun, job: Job) -> None:
    runtime_run.work(dataclasses.replace(job, name=runtime_run.target.name))


def _load_expectations(plan: Plan) -> list[Expectation]:
    files = list(plan.expectations)
    if expectations_file(plan.suites).exists():
        files.insert(0, expectations_file(plan.suites))
    return [expectation for file in files for expectation in expectations.load(file)]
