"""Summaries and log lines while training."""

import time
from typing import Any

import numpy as np
import tensorflow as tf

from harness.reference.estimator._config import RunConfig
from harness.reference.estimator.metrics.events import Summary, writer_for


class Progress:
    def __init__(self, config: RunConfig, start: int) -> None:
        self._summary_steps = config.save_summary_steps
        self._log_steps = config.log_step_count_steps
        self._next_summary = self._next_log = start + 1
        self._last_log: tuple[int, float] | None = None
        self._writer = writer_for(config.model_dir)
        # This tells TensorBoard to drop what a killed run wrote after its last checkpoint.
        self._writer.add_session_log(tf.compat.v1.SessionLog(status=tf.compat.v1.SessionLog.START), start + 1)

    def wants_summary(self, step: int) -> bool:
        return bool(self._summary_steps) and step >= self._next_summary

    def after_step(self, step: int, loss: float, summary: Any = None) -> None:
        if summary is not None:
            self._writer.add_summary(np.asarray(summary, object).item(), step)
            self._next_summary = step + self._summary_steps
        if self._log_steps and step >= self._next_log:
            self._log(step, loss)

    def _log(self, step: int, loss: float) -> None:
        now = time.perf_counter()
        if self._last_log:
            rate = (step - self._last_log[0]) / (now - self._last_log[1])
            self._writer.add_summary(Summary(value=[Summary.Value(tag="global_step/sec", simple_value=rate)]), step)
        tf.get_logger().info("loss = %s, step = %d", loss, step)
        self._last_log, self._next_log = (step, now), step + self._log_steps

    def flush(self) -> None:
        self._writer.flush()
