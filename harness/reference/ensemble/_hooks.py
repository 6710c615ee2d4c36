"""The session hooks of a round."""

import re
from collections.abc import Sequence

import tensorflow as tf

from harness.reference._unsupported import refuse
from harness.reference.ensemble._scorer import Metrics
from harness.reference.ensemble._summaries import Summary
from harness.reference.estimator.metrics.events import write_metrics

_v1 = tf.compat.v1


class OwnersHook(tf.compat.v1.train.SessionRunHook):
    """A hook that a subnetwork or an ensemble gave in its TrainOpSpec.

    In adanet such a hook can stop its owner alone. Here all train together, so that is refused.
    """

    def __init__(self, hook: tf.compat.v1.train.SessionRunHook) -> None:
        self._hook = hook
        self.begin = hook.begin
        self.after_create_session = hook.after_create_session
        self.end = hook.end

    def before_run(self, run_context: tf.compat.v1.train.SessionRunContext) -> tf.compat.v1.train.SessionRunArgs | None:
        self._context = _v1.train.SessionRunContext(run_context.original_args, run_context.session)
        return self._hook.before_run(self._context)

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        self._hook.after_run(self._context, run_values)
        if self._context.stop_requested:
            refuse(
                "A TrainOpSpec's hook that stops one member", "Pass the hook to train(), or lower max_iteration_steps."
            )


class SummaryWriter(tf.compat.v1.train.SessionRunHook):
    """Writes each owner's summaries to its folder at the first step, and then every `every_steps` steps."""

    def __init__(self, summaries: Sequence[Summary], every_steps: int) -> None:
        self._merged = {
            summary.folder: _v1.summary.merge(summary.ops, collections=[]) for summary in summaries if summary.ops
        }
        self._every_steps = every_steps
        self._steps_run = 0

    def begin(self) -> None:
        self._global_step = _v1.train.get_global_step()
        self._writers = {folder: _v1.summary.FileWriter(folder) for folder in self._merged}

    def after_create_session(self, session: tf.compat.v1.Session, coord: tf.train.Coordinator) -> None:
        self._first_step = session.run(self._global_step)

    def before_run(self, run_context: tf.compat.v1.train.SessionRunContext) -> tf.compat.v1.train.SessionRunArgs | None:
        if self._steps_run % self._every_steps:
            return None
        return _v1.train.SessionRunArgs(self._merged)

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        self._steps_run += 1
        for folder, serialized in (run_values.results or {}).items():
            summary = _v1.Summary.FromString(serialized)
            for value in summary.value:  # With one tag in every folder, TensorBoard draws the owners in one chart.
                value.tag = re.sub(r"^adanet/iteration_\d+/[^/]+/", "", value.tag)
            self._writers[folder].add_summary(summary, self._first_step + self._steps_run)

    def end(self, session: tf.compat.v1.Session) -> None:
        for writer in self._writers.values():
            writer.close()


class MetricWriter(tf.compat.v1.train.SessionRunHook):
    """Writes each owner's metrics to its folder when an evaluation ends."""

    def __init__(self, by_folder: dict[str, Metrics]) -> None:
        self._values = {
            folder: {name: value for name, (value, _) in metrics.items()} for folder, metrics in by_folder.items()
        }
        self._global_step = _v1.train.get_global_step()

    def end(self, session: tf.compat.v1.Session) -> None:
        by_folder, step = session.run([self._values, self._global_step])
        for folder, metrics in by_folder.items():
            write_metrics(folder, metrics, step)
