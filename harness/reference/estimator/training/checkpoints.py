"""The hook that saves checkpoints while training."""

from collections.abc import Sequence

import tensorflow as tf

from harness.compat.graphs import write_graph_text
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._types import Listener, Scaffold


class CheckpointHook(tf.compat.v1.train.SessionRunHook):
    """Saves at the start, at the config's pace, and at the end.

    The training loop calls `after_step`. An `after_run` would send every step through the slow, monitored session.
    """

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
        if self._config.checkpoint_save_graph_def:
            write_graph_text(session.graph, self._config.model_dir)
        step = int(session.run(self._global_step))
        # Writing over the checkpoint that was just restored could only lose it.
        is_saved = tf.train.latest_checkpoint(self._config.model_dir) == f"{self._prefix}-{step}"
        self._save(session, step, write=not is_saved)

    def after_step(self, session: tf.compat.v1.Session, step: int) -> bool:
        """Save if a checkpoint is due, and return whether a listener asks training to stop."""
        if not self._timer.should_trigger_for_step(step):
            return False
        return self._save(session, step)

    def end(self, session: tf.compat.v1.Session) -> None:
        step = int(session.run(self._global_step))
        if step != self._timer.last_triggered_step():
            self._save(session, step)
        for listener in self._listeners:
            listener.end(session, step)

    def _save(self, session: tf.compat.v1.Session, step: int, write: bool = True) -> bool:
        self._timer.update_last_triggered_step(step)
        for listener in self._listeners:
            listener.before_save(session, step)
        if write:
            path = self._scaffold.saver.save(
                session, self._prefix, step, write_meta_graph=self._config.checkpoint_save_graph_def
            )
            tf.get_logger().info("Saved %s", path)
        stop_requests = [listener.after_save(session, step) for listener in self._listeners]
        return any(stop_requests)
