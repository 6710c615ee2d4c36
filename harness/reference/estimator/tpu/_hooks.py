"""The session hooks that a TPUEstimator adds."""

import tensorflow as tf

from harness.compat.summary_writers import writer_initializers
from harness.compat.types import Nest
from harness.reference.estimator.metrics.events import write_metrics

_train = tf.compat.v1.train


class HostCallHook(tf.compat.v1.train.SessionRunHook):
    """Runs what a `host_call` returned at each step. It opens and flushes the summary writers that the graph has."""

    def __init__(self, fetches: Nest) -> None:
        self._fetches = fetches

    def begin(self) -> None:
        self._open_writers = writer_initializers()
        self._flush_writers = [tf.raw_ops.FlushSummaryWriter(writer=op.inputs[0]) for op in self._open_writers]

    def after_create_session(self, session: tf.compat.v1.Session, coord: tf.train.Coordinator) -> None:
        session.run(self._open_writers)

    def before_run(self, run_context: tf.compat.v1.train.SessionRunContext) -> tf.compat.v1.train.SessionRunArgs:
        return _train.SessionRunArgs(self._fetches)

    def end(self, session: tf.compat.v1.Session) -> None:
        session.run(self._flush_writers)


class SpeedHook(tf.compat.v1.train.SessionRunHook):
    """Logs the steps and the examples that are trained in a second.

    Args:
        timer: When to log.
        batch_size: The examples in a step, if that is known.
        folder: Where to write the same as summaries, if anywhere.
    """

    def __init__(self, timer: tf.compat.v1.train.SecondOrStepTimer, batch_size: int | None, folder: str | None) -> None:
        self._timer = timer
        self._batch_size = batch_size
        self._folder = folder

    def begin(self) -> None:
        self._global_step = _train.get_global_step()
        self._step_at_start = self._global_step.read_value()

    def before_run(self, run_context: tf.compat.v1.train.SessionRunContext) -> tf.compat.v1.train.SessionRunArgs:
        return _train.SessionRunArgs(self._step_at_start)

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        if not self._timer.should_trigger_for_step(run_values.results + 1):
            return
        step = run_context.session.run(self._global_step)  # The run's own read may come before or after its update.
        if self._timer.should_trigger_for_step(step):
            seconds, steps = self._timer.update_last_triggered_step(step)
            if seconds:
                self._report(steps / seconds, step)

    def _report(self, steps_per_second: float, step: int) -> None:
        rates = {"global_step/sec": steps_per_second}
        if self._batch_size:
            rates["examples/sec"] = steps_per_second * self._batch_size
        for name, rate in rates.items():
            tf.get_logger().info("%s: %g", name, rate)
        if self._folder:
            write_metrics(self._folder, rates, step)
