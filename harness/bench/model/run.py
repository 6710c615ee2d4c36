"""Timing a user's model on two runtimes, with the requests that `check` puts to it."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.bench import machine
from harness.bench.comparison import compare
from harness.bench.model.batches import batches_from
from harness.bench.model.workload import Workload
from harness.bench.plan import BenchPlan
from harness.bench.sides import parse_sides
from harness.conformance.validation import check_keyword
from harness.models.check import Candidate, Checked, check_candidates
from harness.models.inputs.files import read_requests
from harness.models.inputs.fit import fit_requests
from harness.models.loaders import DEFAULT_LOADERS, LoaderName
from harness.models.runs.runner import RunSettings
from harness.models.savedmodel.model import SavedModel
from harness.models.savedmodel.read import read_model
from harness.results.errors import BadInputError
from harness.results.evidence import require_evidence
from harness.results.model import Result, Run
from harness.results.status import Status
from harness.results.subject import Benchmark, Signature
from harness.workers.jobs import Scheduler

BENCHMARKS = Path(__file__).with_name("benchmarks.py")


@dataclass(frozen=True)
class ModelChoice:
    """The options of `bench --model`."""

    path: str
    inputs: Path | None
    loaders: Sequence[LoaderName]
    imports: Sequence[str]


def run_model_benchmarks(
    baseline: str, candidate: str, choice: ModelChoice, plan: BenchPlan, scheduler: Scheduler
) -> Run:
    """Find the requests that the model answers on the baseline, and time those on both sides.

    A signature that answers none is `missing`, with the cause that `check` gives.
    """
    if others := [loader.value for loader in choice.loaders if loader not in DEFAULT_LOADERS]:
        raise BadInputError(f"bench times TensorFlow's own loaders, and not {others[0]}. Leave it out of --loader.")
    sides = parse_sides(
        [baseline, candidate], plan.extras, is_bundled=False, on_gpu=bool(plan.device), of_a_model=True, tf=plan.tf
    )
    check_keyword(plan.keyword)
    model = read_model(choice.path)
    given = fit_requests(model, read_requests(choice.inputs) if choice.inputs else [])
    hardware = machine.describe(sides[1].target.card)

    settings = RunSettings(
        [sides[0].target], scheduler, plan.timeout, imports=choice.imports, loaders=choice.loaders, searches=False
    )
    checked = check_candidates({model.label: Candidate(model, given)}, settings)
    workload = _workload(model, checked, choice)
    untimed = [*checked.problems, *_unanswered(checked, workload, sides[1].target.name)]
    if checked.problems or not workload.batches:
        return require_evidence(Run("bench", untimed))

    plan = dataclasses.replace(plan, paths=[BENCHMARKS], workload=workload)
    (run,) = scheduler.run({"pair": functools.partial(compare, sides, plan, hardware)}).values()
    context = {**run.context, "model": model.label}
    return require_evidence(dataclasses.replace(run, results=[*untimed, *run.results], context=context))


def _workload(model: SavedModel, checked: Checked, choice: ModelChoice) -> Workload:
    batches = {
        (loader, signature): batches_from(requests, model.input_specs(signature))
        for loader in choice.loaders
        for signature, requests in checked.answered[model.label].items()
        if requests
    }
    return Workload(model.label, str(model.folder.absolute()), model.tags, list(choice.imports), batches)


def _unanswered(checked: Checked, workload: Workload, runtime: str) -> list[Result]:
    timed = {(loader.value, signature) for loader, signature in workload.batches}
    return [
        Result(
            Benchmark(f"{subject.name}[{subject.loader}]", workload.label),
            runtime,
            Status.MISSING,
            f"On the baseline: {result.detail}",
        )
        for result in checked.results_by_model[workload.label]
        if isinstance(subject := result.subject, Signature) and (subject.loader, subject.name) not in timed
    ]
