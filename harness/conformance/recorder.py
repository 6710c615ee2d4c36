"""A recording run: the cases that ask for upstream's values run on upstream, and the values are stored."""

import dataclasses
import json
from collections import defaultdict
from collections.abc import Set
from pathlib import Path

from harness.conformance import recordings
from harness.conformance.layout import recording_file
from harness.conformance.plan import Plan
from harness.conformance.run import load_expectations, run_on_each
from harness.conformance.runtime_run import RuntimeRun
from harness.matrix.targets import Target
from harness.results.evidence import require_evidence
from harness.results.model import Result, Run
from harness.results.status import Status
from harness.workers.jobs import Scheduler

_DISAGREEMENT = (
    "Keras 2 and Keras 3 share one recording, and only one of them passes, so none was stored. "
    "Record with -k keras2 or -k keras3, and give the other an expectation."
)


def record(plan: Plan, target: Target, scheduler: Scheduler) -> tuple[Run, list[Path]]:
    """Record the cases of `plan` that pass, and return the run and the files that were written."""
    for file in plan.suites.rglob("recordings/*.json"):
        recordings.read(file)  # One that is damaged is refused now, and not after the work.
    (runtime_run,) = run_on_each(plan, [target], load_expectations(plan), scheduler)
    results = runtime_run.results()
    failed = {result.case for result in results if result.exit_code}
    disputed = failed & {result.case for result in results if result.status is Status.PASSED}
    results = [_disagreeing(each) if each.exit_code and each.case in disputed else each for each in results]
    return require_evidence(Run("record", results, [runtime_run.part])), _store(runtime_run, disputed)


def _disagreeing(result: Result) -> Result:
    return dataclasses.replace(result, detail=f"{result.detail}\n{_DISAGREEMENT}", rerun="")


def _store(finished: RuntimeRun, disputed: Set[str]) -> list[Path]:
    if finished.collection is None:
        return []
    provenance = {"device": finished.part.device, **finished.part.versions}
    recorded_by_module: dict[str, dict[str, recordings.Recording]] = defaultdict(dict)
    for variant, outcome in finished.outcomes.items():
        if outcome.status is Status.PASSED and variant.case not in disputed:
            module, _, name = variant.case.partition("::")
            recording = recordings.Recording(provenance=provenance, values=json.loads(outcome.recorded))
            recorded_by_module[module].setdefault(name, recording)

    cases_by_module: dict[str, set[str]] = defaultdict(set)
    for variant in finished.collection.variants:
        module, _, name = variant.case.partition("::")
        cases_by_module[module].add(name)

    files = []
    for module, recorded in recorded_by_module.items():
        files.append(recording_file(finished.plan.suites / module))
        recordings.update(files[-1], recorded, cases_by_module[module])
    return files
