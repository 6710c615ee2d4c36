"""One task on the workers of several runtimes, which all start at once and stay until it is done."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

from harness.matrix.targets import Target
from harness.models.runs.runner import RunSettings
from harness.models.worker.client import ModelWorker, Tasks, launch_in
from harness.results.errors import CancelledError
from harness.results.faults import Fault
from harness.results.model import Part
from harness.workers.jobs import Job
from harness.workers.supervisor import supervise

_Outcome = TypeVar("_Outcome")


def with_workers(
    targets: Sequence[Target], task: Callable[..., _Outcome], settings: RunSettings
) -> tuple[_Outcome | Fault, list[Part]]:
    """Call `task` with a worker for each target, and return its outcome and the environments.

    Targets of one name share a worker.

    Raises:
        CancelledError: The user stopped the command.
    """
    distinct = {target.name: target for target in targets}
    parts: list[Part] = []

    def share_out(*workers: ModelWorker) -> _Outcome:
        by_name = dict(zip(distinct, workers, strict=True))
        return task(*(by_name[target.name] for target in targets))

    def work(job: Job) -> _Outcome | Fault:
        tasks: Tasks[_Outcome] = Tasks([], settings.timeout, deque([("", share_out)]))
        try:
            environments = {name: target.prepare(job) for name, target in distinct.items()}
            parts.extend(
                Part(name, versions=each.versions, extras=each.extra_pins) for name, each in environments.items()
            )
            tasks.worker_launches = [launch_in(each, settings.imports) for each in environments.values()]
            job.announce("running")
            supervise(tasks, job)
        except Exception as error:
            return Fault.of(error)
        return tasks.outcomes[""]

    outcomes = settings.scheduler.run({" and ".join(distinct): work})
    if settings.scheduler.was_interrupted:
        raise CancelledError
    (outcome,) = outcomes.values()
    return outcome, parts
