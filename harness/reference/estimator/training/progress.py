"""Summaries and log lines while training."""

import time
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from harness.compat.types import Array
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator.metrics.events import Summary, writer_for


class _Moment(NamedTuple):
    step: int
    seconds: float


class _NoWriter:
    """Stands for the event file on a task that is not the chief."""

    def add_summary(self, *_: object) -> None:
        """Drop it."""

    add_session_log = flush = add_summary


class ProgressReporter:
    """Logs the loss, and on the chief writes the summaries, each at the config's interval."""

    def __init__(self, config: RunConfig, first_step: int, computes_summaries: bool) -> None:
        self._steps_between_summaries = config.save_summary_steps if computes_summaries else 0
        self._steps_between_logs = config.log_step_count_steps
        self._next_summary_step = first_step + 1
        self._next_log_step = first_step + 1
        self._last_log: _Moment | None = None
        self._writer = writer_for(config.model_dir) if config.is_chief else _NoWriter()
        # This tells TensorBoard to drop what a killed run wrote after its last checkpoint.
        self._writer.add_session_log(tf.compat.v1.SessionLog(status=tf.compat.v1.SessionLog.START), first_step + 1)

    def wants_summary(self, step: int) -> bool:
        """Return whether the run that reaches `step` should compute the summaries."""
        return bool(self._steps_between_summaries) and step >= self._next_summary_step

    def after_step(self, step: int, loss: float, summary: bytes | Array | None) -> None:
        """Write the serialized summary if there is one, and a log line if one is due."""
        if summary is not None:
            self._writer.add_summary(np.asarray(summary, object).item(), step)
            self._next_summary_step = step + self._steps_between_summaries
        if self._last_log and step < self._last_log.step:  # A cluster has gone back to its last checkpoint.
            self._last_log = None
            self._next_log_step = self._next_summary_step = step
        if self._steps_between_logs and step >= self._next_log_step:
            self._log(step, loss)

    def flush(self) -> None:
        """Write the pending summaries to disk."""
        self._writer.flush()

    def _log(self, step: int, loss: float) -> None:
        now = _Moment(step, time.perf_counter())
        steps_before = step - 1  # The loss is that of the model before this step's update.
        if self._last_log:
            seconds = now.seconds - self._last_log.seconds
            rate = (now.step - self._last_log.step) / seconds
            self._writer.add_summary(Summary(value=[Summary.Value(tag="global_step/sec", simple_value=rate)]), step)
            tf.get_logger().info("global_step/sec: %g", rate)
            tf.get_logger().info("loss = %s, step = %d (%.3f sec)", loss, steps_before, seconds)
        else:
            tf.get_logger().info("loss = %s, step = %d", loss, steps_before)
        self._last_log = now
        self._next_log_step = step + self._steps_between_logs
