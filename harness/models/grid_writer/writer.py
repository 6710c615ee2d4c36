"""Having one runtime write the models of the grid."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.findings import FindingKind
from harness.matrix.environments import Environment
from harness.matrix.jobs import Job
from harness.matrix.supervisor import supervise
from harness.matrix.targets import Target
from harness.matrix.worker_process import START_SECONDS, Launch, Worker
from harness.models.check import Candidate
from harness.models.grid_writer.messages import Catalogue, Write, Written
from harness.models.inputs.files import Form, RawRequest
from harness.models.inputs.fit import fit_requests
from harness.models.judgement import Judgement
from harness.models.savedmodel.read import read_model
from harness.results.errors import BadInputError
from harness.results.faults import Fault, stopped_by
from harness.results.model import Result
from harness.results.status import Status

WRITE_FAILED = FindingKind("write_failed", "{error}")

_WORKER = "harness.models.grid_writer.worker"
_WRITTEN_BY = " written by "


@dataclass(frozen=True)
class GridModels:
    """Which models to write: those named, singly or by their file's stem, or else all. They go below `folder`."""

    sources: Sequence[Path]
    names: Sequence[str]
    folder: Path


@dataclass(frozen=True)
class WrittenModels:
    """The models that one runtime wrote, by label, and a result for whatever went wrong."""

    candidates: dict[str, Candidate] = field(default_factory=dict)
    problems: list[Result] = field(default_factory=list)


def model_name(label: str) -> str:
    """Return the name that a model has in its source, whichever runtime wrote it."""
    return label.partition(_WRITTEN_BY)[0]


def write_models(models: GridModels, target: Target, timeout: float, job: Job) -> WrittenModels:
    """Write the models on one runtime. One that the runtime is too old or too new for is left out."""
    written = WrittenModels()
    try:
        supervise(_WritingWork(models, target.name, target.prepare(job), job, timeout, written), job)
    except Exception as error:
        written.problems.append(stopped_by(error, target.name))
    return written


@dataclass
class _WritingWork:
    """The supervisor's work on one runtime. Its items are the names of models, which the first worker lists."""

    models: GridModels
    runtime: str
    environment: Environment
    job: Job
    timeout: float
    written: WrittenModels
    waiting: deque[str] = field(default_factory=deque)

    def launches(self) -> Sequence[Launch]:
        return [Launch(self.environment, _WORKER, [str(source) for source in self.models.sources])]

    def greet(self, workers: Sequence[Worker]) -> None:
        names_by_source = workers[0].receive(Catalogue, START_SECONDS).names_by_source
        if self.waiting:  # This worker replaces one that was lost.
            return
        known = [name for names in names_by_source.values() for name in names]
        chosen = [name for word in self.models.names for name in names_by_source.get(word, [word])]
        if unknown := [name for name in chosen if name not in known]:
            choices = ", ".join([*names_by_source, *known])
            raise BadInputError(f"The grid has no model {unknown[0]!r}. Give --model one of: {choices}.")
        self.waiting += [name for name in known if name in (chosen or known)]

    def handle(self, item: str, workers: Sequence[Worker]) -> None:
        self.job.announce(f"{len(self.written.candidates)} models")
        folder = str(self.models.folder / self.runtime / item)
        workers[0].order(Write(item, folder))
        reply = workers[0].receive(Written, self.timeout)
        if reply.error:
            self._report(item, Judgement(Status.FAILED, [WRITE_FAILED.at(error=reply.error)]))
        elif not reply.is_absent:
            model = read_model(folder)
            raw_requests = [RawRequest(Form.COLUMNS, reply.inputs)] if reply.inputs else []
            self.written.candidates[self._label(item)] = Candidate(model, fit_requests(model, raw_requests))

    def blame(self, item: str, fault: Fault) -> None:
        self._report(item, Judgement.of_fault(fault))

    def _label(self, name: str) -> str:
        return f"{name}{_WRITTEN_BY}{self.runtime}"

    def _report(self, name: str, judgement: Judgement) -> None:
        result = Result(self._label(name), self.runtime, judgement.status, case=self._label(name))
        self.written.problems.append(result.with_findings(judgement.findings))
