"""Sharing a run's workers among its runtimes, so that none stands idle while cases wait."""

import dataclasses
import functools
import math
import statistics
import threading
from collections import Counter
from collections.abc import Sequence

from harness.conformance.runtime_run import RuntimeRun
from harness.workers.jobs import Job, Scheduler

_SECONDS_WORTH_ANOTHER_WORKER = 15.0  # It must first import TensorFlow and collect the cases.


class WorkerPool:
    """Each worker starts the next runtime. Once all have started, it joins the one with the most left to do."""

    def __init__(self, runtime_runs: Sequence[RuntimeRun], scheduler: Scheduler) -> None:
        self._runtime_runs = runtime_runs
        self._scheduler = scheduler
        self._workers_sent: Counter[RuntimeRun] = Counter()
        self._lock = threading.Lock()

    def run(self) -> None:
        """Return when every runtime's run has ended."""
        self._scheduler.run({f"worker {number}": self._work for number in range(self._scheduler.at_a_time)})

    def _work(self, job: Job) -> None:
        joined: list[RuntimeRun] = []
        while runtime_run := self._next_for(joined):
            joined.append(runtime_run)
            named_job = dataclasses.replace(job, name=runtime_run.target.name)
            runtime_run.work(named_job, functools.partial(self._progress, runtime_run))

    def _next_for(self, joined: Sequence[RuntimeRun]) -> RuntimeRun | None:
        with self._lock:
            unstarted = [run for run in self._runtime_runs if not self._workers_sent[run]]
            worth_joining = [run for run in self._runtime_runs if run not in joined and _is_worth_joining(run)]
            if unstarted:
                chosen = unstarted[0]
            elif worth_joining:
                chosen = max(worth_joining, key=self._need)
            else:
                return None
            self._workers_sent[chosen] += 1
            return chosen

    def _need(self, run: RuntimeRun) -> tuple[float, int]:
        workers = self._workers_sent[run]
        return _seconds_left(run) / workers, -workers

    def _progress(self, run: RuntimeRun) -> str:
        """Return how far a runtime has come, and the time left for the whole run."""
        estimates = [other.estimate for other in self._runtime_runs if not other.stop]
        known = [(each.seconds_spent(), left) for each in estimates if (left := each.seconds_left()) is not None]
        if not known:
            return run.count()
        unknown_count = sum(other.collection is None and not other.stop for other in self._runtime_runs)
        seconds = sum(left for _, left in known) + unknown_count * statistics.fmean(map(sum, known))
        return f"{run.count()}, {_roughly(seconds / self._scheduler.at_a_time)} left in all"


def _is_worth_joining(run: RuntimeRun) -> bool:
    if run.stop or run.plan.cases:
        return False
    return run.may_have_untaken_cases() and _seconds_left(run) > _SECONDS_WORTH_ANOTHER_WORKER


def _seconds_left(run: RuntimeRun) -> float:
    seconds = run.estimate.seconds_left()
    if seconds is None:
        return math.inf
    return seconds


def _roughly(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    return f"about {round(seconds / 60)} min"
