"""The session hooks that write each subnetwork's and ensemble's events, and that keep frozen members frozen."""

from collections.abc import Sequence

import tensorflow as tf

from harness.compat.types import Saveable, TensorLike
from harness.reference.ensemble._divergence import of_finite_values
from harness.reference.ensemble._scorer import Metrics
from harness.reference.ensemble._summaries import Summary
from harness.reference.estimator.metrics.events import write_metrics

_v1 = tf.compat.v1


class SummaryWriter(tf.compat.v1.train.SessionRunHook):
    """Writes each component's summaries to its folder at the first step, and then every `every_steps` steps."""

    def __init__(self, summaries: Sequence[Summary], every_steps: int) -> None:
        self._summaries = [summary for summary in summaries if summary.ops]
        self._ops = [[of_finite_values(op) for op in summary.ops] for summary in self._summaries]
        self._every_steps = every_steps
        self._steps_run = 0

    def begin(self) -> None:
        self._global_step = _v1.train.get_global_step()
        self._writers = [_v1.summary.FileWriter(summary.folder) for summary in self._summaries]

    def after_create_session(self, session: tf.compat.v1.Session, coord: tf.train.Coordinator) -> None:
        self._first_step = session.run(self._global_step)

    def before_run(self, run_context: tf.compat.v1.train.SessionRunContext) -> tf.compat.v1.train.SessionRunArgs | None:
        if self._steps_run % self._every_steps:
            return None
        return _v1.train.SessionRunArgs(self._ops)

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        step = self._first_step + self._steps_run
        self._steps_run += 1
        if not run_values.results:
            return
        for summary, writer, results in zip(self._summaries, self._writers, run_values.results, strict=True):
            event = _v1.Summary()
            for serialized, retagging in zip(results, summary.retaggings, strict=True):
                event.value.extend(retagging.apply(serialized))
            writer.add_summary(event, step)

    def end(self, session: tf.compat.v1.Session) -> None:
        for writer in self._writers:
            writer.close()


class MetricWriter(tf.compat.v1.train.SessionRunHook):
    """Writes each component's metrics to its folder when an evaluation ends."""

    def __init__(self, by_folder: dict[str, Metrics]) -> None:
        self._values = {
            folder: {name: value for name, (value, _) in metrics.items()} for folder, metrics in by_folder.items()
        }
        self._global_step = _v1.train.get_global_step()

    def end(self, session: tf.compat.v1.Session) -> None:
        by_folder, step = session.run([self._values, self._global_step])
        for folder, metrics in by_folder.items():
            write_metrics(folder, metrics, step)


class FrozenStatistics(tf.compat.v1.train.SessionRunHook):
    """Keeps batch normalization's moving averages as they were, in frozen members that are called in training mode.

    Training does not read them, so it is enough to put them back before each save.
    """

    def __init__(self, frozen_variables: Sequence[Saveable]) -> None:
        self._statistics = [variable for variable in frozen_variables if "/moving_" in variable.name]
        self._values: dict[tf.Tensor, TensorLike] = {}

    def after_create_session(self, session: tf.compat.v1.Session, coord: tf.train.Coordinator) -> None:
        values = session.run(self._statistics)
        self._values = {
            variable.initializer.inputs[1]: value for variable, value in zip(self._statistics, values, strict=True)
        }

    def before_save(self, session: tf.compat.v1.Session) -> None:
        """Put the values back. The graph is final, so they go in by the initializers."""
        if self._values:
            session.run([variable.initializer for variable in self._statistics], self._values)
