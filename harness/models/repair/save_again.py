"""Loads a model and saves it again, which gives each variable of a Keras 3 model one handle that is restored."""

import shutil
from pathlib import Path

from harness.findings import Finding, FindingKind
from harness.models.repair.draft import Draft
from harness.models.repair.refusal import UnrepairableError
from harness.models.runs.runner import RunSettings
from harness.models.savedmodel.read import read_model
from harness.models.worker.client import launch_in, run_task
from harness.models.worker.messages import SaveAgain
from harness.results.status import ExitCode
from harness.workers.jobs import Job
from harness.workers.worker_process import WorkerLostError

SAVED_AGAIN = FindingKind("saved_again", "Loaded it and saved it again, so that every loader restores its variables.")
NOT_SAVED_AGAIN = FindingKind("not_saved_again", "It could not be loaded and saved again: {error}")


def save_again(draft: Draft, folder: Path, settings: RunSettings, job: Job) -> tuple[Draft, Finding]:
    """Return a new draft in `folder`, as the one target of `settings` saves it, or raise UnrepairableError."""
    (target,) = settings.targets
    old = draft.model
    order = SaveAgain(str(old.folder), str(folder), old.tags)
    launch = launch_in(target.prepare(job), settings.imports)
    try:
        error = run_task(launch, lambda worker: worker.ask(order).error, settings.timeout, job)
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
