"""A worker's part in a search on a cluster. The chief chooses each winner, and the worker learns it from the folder."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import tensorflow as tf

from harness.reference.ensemble._architecture import has_architecture

_POLL_SECS = 1.0


@dataclass(frozen=True)
class WorkerWaits:
    """How long a worker waits, in seconds. The fields are those of the Estimator's arguments."""

    delay_secs_per_worker: float
    max_worker_delay_secs: float
    worker_wait_secs: float
    worker_wait_timeout_secs: float

    def wait_for_turn(self, task_id: int) -> None:
        """Have the workers join a round one by one, as a model's first steps suffer most from delays."""
        time.sleep(min(self.max_worker_delay_secs, (task_id + 1) * self.delay_secs_per_worker))

    def wait_for_chief(self, has_moved_on: Callable[[], bool]) -> None:
        """Return once `has_moved_on` says so, or raise TimeoutError."""
        deadline = time.monotonic() + self.worker_wait_timeout_secs
        while not has_moved_on():
            if time.monotonic() > deadline:
                raise TimeoutError(
                    f"The chief has not begun the next round in {self.worker_wait_timeout_secs} seconds. See that it "
                    "runs, and has this worker's model_dir, or raise worker_wait_timeout_secs."
                )
            time.sleep(self.worker_wait_secs)


def open_round(model_dir: str) -> int:
    """Return the first round whose winner the chief has not yet recorded."""
    number = 0
    while has_architecture(model_dir, number):
        number += 1
    return number


class StopWithChiefHook(tf.compat.v1.train.SessionRunHook):
    """Stops a worker's round when the chief has left it, as it may do early."""

    def __init__(self, has_moved_on: Callable[[], bool]) -> None:
        self._has_moved_on = has_moved_on
        self._next_poll = 0.0

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        if time.monotonic() >= self._next_poll:
            self._next_poll = time.monotonic() + _POLL_SECS
            if self._has_moved_on():
                run_context.request_stop()
