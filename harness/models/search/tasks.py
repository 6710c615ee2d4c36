"""Sharing out work on tapped copies among the workers of one runtime."""

import functools
from collections import deque
from collections.abc import Callable, Sequence

from harness.matrix.targets import Target
from harness.models.runs.runner import RunSettings
from harness.models.worker.client import ModelWorker, Tasks, launch_in
from harness.results.faults import Fault
from harness.workers.jobs import Job
from harness.workers.supervisor import supervise

_TASKS_WORTH_A_WORKER = 8  # It must first import TensorFlow.


def carry_out(
    tasks: Sequence[Callable[[ModelWorker], None]], target: Target, settings: RunSettings, doing: str
) -> list[Fault | None]:
    """Call each task with a worker, and return the fault that each ended in, if any.

    A runtime that cannot be had is the fault of every task. The real runs then meet it too, and report it.
    """
    faults: list[Fault | None] = [None] * len(tasks)

    def work(places: Sequence[int], job: Job) -> None:
        share: Tasks[None] = Tasks([], settings.timeout, deque((str(place), tasks[place]) for place in places))
        lost = None
        try:
            share.worker_launches = [launch_in(target.prepare(job), settings.imports)]
            job.announce("starting")
            supervise(share, job)
        except Exception as error:
            lost = Fault.of(error)
        for place in places:
            faults[place] = share.outcomes.get(str(place), lost)

    if tasks and not settings.scheduler.was_interrupted:
        count = min(settings.scheduler.at_a_time, 1 + len(tasks) // _TASKS_WORTH_A_WORKER)
        names = [f"{target.name} {doing}", *(f"{target.name} {doing} ({number + 1})" for number in range(1, count))]
        settings.scheduler.run(
            {name: functools.partial(work, range(first, len(tasks), count)) for first, name in enumerate(names)}
        )
    return faults
