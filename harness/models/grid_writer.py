"""Having one runtime write the models of the grid."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.findings import FindingKind
from harness.matrix.targets import Target
from harness.models.check import Candidate
from harness.models.inputs.files import Form, RawRequest
from harness.models.inputs.fit import fit_requests
from harness.models.judgement import Judgement
from harness.models.savedmodel.read import read_model
from harness.models.worker.client import ModelError, ModelWorker, Tasks, launch_in
from harness.models.worker.messages import ListModels, ModelNames, ModelWritten, WriteModel
from harness.results.errors import BadInputError
from harness.results.faults import Fault, stopped_by
from harness.results.model import Result
from harness.results.status import Status
from harness.results.subject import RUN_ID, GridModel, WholeRun
from harness.workers.jobs import Job
from harness.workers.supervisor import supervise

WRITE_FAILED = FindingKind("write_failed", "{error}")


@dataclass(frozen=True)
class GridModels:
    """Which models to write: those named, singly or by their file's stem, or else all. They go below `folder`."""

    sources: Sequence[Path]
    names: Sequence[str]
    folder: Path


@dataclass(frozen=True)
class WrittenModels:
    """The models that one runtime wrote, and a result for whatever went wrong."""

    candidates: dict[GridModel, Candidate] = field(default_factory=dict)
    problems: list[Result] = field(default_factory=list)


def write_models(models: GridModels, target: Target, timeout: float, job: Job) -> WrittenModels:
    """Write the models on one runtime. One that the runtime is too old or too new for is left out."""
    written = WrittenModels()
    try:
        environment = dataclasses.replace(target.prepare(job), unrequested=())  # Some are written with tf-keras.
        tasks: Tasks[Candidate | Judgement | None] = Tasks([launch_in(environment)], timeout)
        tasks.waiting.append((RUN_ID, functools.partial(_add_tasks, tasks, models, models.folder / target.name, job)))
        supervise(tasks, job)
    except Exception as error:
        return WrittenModels(problems=[stopped_by(error, target.name)])
    if isinstance(fault := tasks.outcomes.pop(RUN_ID), Fault):
        return WrittenModels(problems=[Result(WholeRun(), target.name, fault.status, fault.detail)])
    for name, outcome in tasks.outcomes.items():
        subject = GridModel(name, target.name)
        if isinstance(outcome, Candidate):
            written.candidates[subject] = outcome
        elif outcome is not None:
            failure = Judgement.of_fault(outcome) if isinstance(outcome, Fault) else outcome
            written.problems.append(failure.as_result(subject, target.name))
    return written


def _add_tasks(
    tasks: Tasks[Candidate | Judgement | None], models: GridModels, folder: Path, job: Job, worker: ModelWorker
) -> None:
    """Ask which models there are, and add a task for each that was chosen."""
    names_by_source = {source: worker.demand(ListModels(str(source)), ModelNames).names for source in models.sources}
    known = [source.stem for source in models.sources] + [name for names in names_by_source.values() for name in names]
    if unknown := [word for word in models.names if word not in known]:
        raise BadInputError(f"The grid has no model {unknown[0]!r}. Give --model one of: {', '.join(known)}.")
    for source, names in names_by_source.items():
        for name in names:
            if not models.names or name in models.names or source.stem in models.names:
                order = WriteModel(str(source), name, str(folder / name))
                tasks.waiting.append((name, functools.partial(_write, order)))
    job.announce(f"writing {len(tasks.waiting)} models")


def _write(order: WriteModel, worker: ModelWorker) -> Candidate | Judgement | None:
    try:
        reply = worker.demand(order, ModelWritten)
    except ModelError as error:
        return Judgement(Status.FAILED, [WRITE_FAILED.at(error=str(error))])
    if reply.is_absent:
        return None
    model = read_model(order.folder)
    raw_requests = [RawRequest(Form.COLUMNS, reply.inputs)] if reply.inputs else []
    return Candidate(model, fit_requests(model, raw_requests))
