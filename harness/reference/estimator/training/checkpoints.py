"""The hooks that save checkpoints while training."""

import contextlib
import math
from collections.abc import Iterator, Sequence

import tensorflow as tf

from harness.compat.graphs import write_graph_text
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._types import Listener, Scaffold
from harness.reference.estimator.metrics.events import writer_for

_train = tf.compat.v1.train
_SessionLog = tf.compat.v1.SessionLog


class CheckpointHook(tf.compat.v1.train.SessionRunHook):
    """Saves at the start, at the config's interval, and at the end.

    The training loop calls `after_step`. An `after_run` would send every step through the slow, monitored session.

    Attributes:
        must_save_at_end: Whether the variables have changed though the global step has not.
    """

    must_save_at_end = False

    def __init__(self, config: RunConfig, scaffold: Scaffold, listeners: Sequence[Listener]) -> None:
        self._config = config
        self._scaffold = scaffold
        self._listeners = listeners
        self._prefix = tf.io.gfile.join(config.model_dir, "model.ckpt")
        self._timer = tf.compat.v1.train.SecondOrStepTimer(config.save_checkpoints_secs, config.save_checkpoints_steps)

    def begin(self) -> None:
        self._global_step = tf.compat.v1.train.get_global_step()
        for listener in self._listeners:
            listener.begin()

    def after_create_session(self, session: tf.compat.v1.Session, coord: tf.train.Coordinator) -> None:
        self._write_graph(session.graph)
        step = int(session.run(self._global_step))
        # Writing over the checkpoint that was just restored could only lose it.
        is_saved = tf.train.latest_checkpoint(self._config.model_dir) == f"{self._prefix}-{step}"
        self._save(session, step, write=not is_saved)

    def after_step(self, session: tf.compat.v1.Session, step: int, loss: float) -> bool:
        """Save if a checkpoint is due and the model is sound, and return whether a listener asks training to stop."""
        if not self._is_due(session, step) or math.isnan(loss):
            return False
        return self._save(session, step)

    def end(self, session: tf.compat.v1.Session) -> None:
        step = int(session.run(self._global_step))
        if step != self._timer.last_triggered_step() or self.must_save_at_end:
            self._save(session, step)
        for listener in self._listeners:
            listener.end(session, step)

    def _is_due(self, session: tf.compat.v1.Session, step: int) -> bool:
        return self._timer.should_trigger_for_step(step)

    def _write_graph(self, graph: tf.Graph) -> None:
        if self._config.checkpoint_save_graph_def:
            write_graph_text(graph, self._config.model_dir)

    def _save(self, session: tf.compat.v1.Session, step: int, write: bool = True) -> bool:
        self._timer.update_last_triggered_step(step)
        with _never_the_end_of_input():
            for listener in self._listeners:
                listener.before_save(session, step)
            if write:
                self._write(session, step)
            stop_requests = [listener.after_save(session, step) for listener in self._listeners]
        return any(stop_requests)

    def _write(self, session: tf.compat.v1.Session, step: int) -> None:
        tf.get_logger().info("Saving checkpoints for %d into %s.", step, self._prefix)
        self._scaffold.saver.save(
            session, self._prefix, global_step=step, write_meta_graph=self._config.checkpoint_save_graph_def
        )
        record = _SessionLog(status=_SessionLog.CHECKPOINT, checkpoint_path=self._prefix)
        writer_for(self._config.model_dir).add_session_log(record, step)


class AfterRunCaller(tf.compat.v1.train.SessionRunHook):
    """Calls a CheckpointHook in the loop's place, so that a step's checkpoint is there before other hooks look."""

    def __init__(self, hook: CheckpointHook, step_and_loss: list[tf.Tensor]) -> None:
        self._hook = hook
        self._fetches = _train.SessionRunArgs(step_and_loss)

    def before_run(self, run_context: tf.compat.v1.train.SessionRunContext) -> tf.compat.v1.train.SessionRunArgs:
        return self._fetches

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        step, loss = run_values.results
        if self._hook.after_step(run_context.session, int(step), loss):
            run_context.request_stop()


class UsersSaverHook(tf.compat.v1.train.SessionRunHook):
    """Runs a user's own CheckpointSaverHook, and lets none of its failures pass for the end of the input."""

    def __init__(self, hook: tf.compat.v1.train.CheckpointSaverHook) -> None:
        self._hook = hook
        self.begin = hook.begin
        self.after_create_session = hook.after_create_session
        self.before_run = hook.before_run
        self.end = hook.end

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        with _never_the_end_of_input():
            self._hook.after_run(run_context, run_values)


@contextlib.contextmanager
def _never_the_end_of_input() -> Iterator[None]:
    """Turn an OutOfRangeError, on which a session ends quietly, into an OSError. A file that is too large gives one."""
    try:
        yield
    except tf.errors.OutOfRangeError as error:
        raise OSError(
            f"Saving a checkpoint, or a listener to it, failed: {error.message}. "
            "Check the room in model_dir, and any limit on the size of a file."
        ) from error
