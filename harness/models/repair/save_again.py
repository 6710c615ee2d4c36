"""Loads a model and saves it again, which gives each variable of a Keras 3 model one handle that is restored."""

import shutil
from pathlib import Path

from harness.findings import Finding, FindingKind
from harness.matrix.jobs import Job
from harness.matrix.worker_process import START_SECONDS, Launch, WorkerLostError, start_worker
from harness.models.calls.messages import Ready
from harness.models.calls.runner import RunSettings
from harness.models.repair.draft import Draft
from harness.models.repair.messages import SaveAgain, Saved
from harness.models.repair.refusal import UnrepairableError
from harness.models.savedmodel.read import read_model
from harness.results.status import ExitCode

SAVED_AGAIN = FindingKind("saved_again", "Loaded it and saved it again, so that every loader restores its variables.")
NOT_SAVED_AGAIN = FindingKind("not_saved_again", "It could not be loaded and saved again: {error}")

_WORKER = "harness.models.repair.worker"


def save_again(draft: Draft, folder: Path, settings: RunSettings, job: Job) -> tuple[Draft, Finding]:
    """Return a new draft in `folder`, as the one target of `settings` saves it, or raise UnrepairableError."""
    (target,) = settings.targets
    old = draft.model
    order = SaveAgain(str(old.folder), str(folder), old.tags, list(settings.imports))
    with start_worker(Launch(target.prepare(job), _WORKER, order), job) as worker:
        worker.receive(Ready, START_SECONDS)
        try:
            error = worker.receive(Saved, settings.timeout).error
        except WorkerLostError as lost:
            if lost.status.exit_code is not ExitCode.FAILURE:
                raise
            error = str(lost)
    if error:
        raise UnrepairableError(NOT_SAVED_AGAIN.at(error=error))
    for entry in old.folder.iterdir():  # Such as assets.extra, which no loader keeps.
        if not (folder / entry.name).exists():
            shutil.move(entry, folder)
    return Draft(read_model(str(folder)), draft.target), SAVED_AGAIN.at()
