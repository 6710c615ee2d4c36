"""The hook by which training goes on from its place in the input. TensorFlow had it in `tf.data.experimental`."""

from typing import TypeAlias

import tensorflow as tf

from harness.compat.saveables import iterator_saveables
from harness.reference.estimator import Estimator

__all__ = ["CheckpointInputPipelineHook"]

_train = tf.compat.v1.train
_Policy: TypeAlias = tf.data.experimental.ExternalStatePolicy
_POLICIES = {"fail": _Policy.FAIL, "warn": _Policy.WARN, "ignore": _Policy.IGNORE}


class CheckpointInputPipelineHook(tf.compat.v1.train.SessionRunHook):
    """Saves the position of the input with each checkpoint, and restores it when training goes on.

    The files are `input.ckpt-<step>` in `model_dir`. With several workers each has its own, such as `input_worker_0`.

    Args:
        estimator: The Estimator whose `train` is given this hook.
        external_state_policy: What to do if the dataset has state that cannot be saved: "fail", "warn" or "ignore".

    Raises:
        ValueError: The policy is unknown, or the Estimator saves no checkpoints.
    """

    def __init__(self, estimator: Estimator, external_state_policy: str | _Policy | None = None) -> None:
        config = estimator.config
        name = "input"
        if config.num_worker_replicas > 1:
            name += f"_{config.task_type}_{config.task_id}"
        self._policy = _policy_from(external_state_policy)
        self._model_dir = estimator.model_dir
        self._prefix = tf.io.gfile.join(estimator.model_dir, f"{name}.ckpt")
        self._list_name = f"checkpoint_{name}"
        self._timer = _train.SecondOrStepTimer(config.save_checkpoints_secs, config.save_checkpoints_steps)

    def begin(self) -> None:
        self._global_step = _train.get_global_step()
        self._saver = _train.Saver(iterator_saveables(self._policy), sharded=True, save_relative_paths=True)

    def after_create_session(self, session: tf.compat.v1.Session, coord: tf.train.Coordinator) -> None:
        self._is_in_place = False  # The hook that starts the input afresh may come after this one.

    def before_run(self, run_context: tf.compat.v1.train.SessionRunContext) -> None:
        if not self._is_in_place:
            self._restore(run_context.session)
            self._is_in_place = True

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        step = self._step(run_context.session)
        if self._timer.should_trigger_for_step(step):
            self._save(run_context.session, step)

    def end(self, session: tf.compat.v1.Session) -> None:
        step = self._step(session)
        if self._is_in_place and step != self._timer.last_triggered_step():
            self._save(session, step)

    def _restore(self, session: tf.compat.v1.Session) -> None:
        """Restore the last position that the model has got to. A later one would skip examples that it never saw."""
        step = self._step(session)
        state = tf.train.get_checkpoint_state(self._model_dir, self._list_name)
        saved = state.all_model_checkpoint_paths if state else []
        reached = [path for path in saved if int(path.rpartition("-")[2]) <= step]
        if not reached:
            self._save(session, step)
            return
        self._saver.recover_last_checkpoints(reached)
        self._saver.restore(session, reached[-1])
        self._timer.update_last_triggered_step(step)

    def _save(self, session: tf.compat.v1.Session, step: int) -> None:
        self._saver.save(session, self._prefix, step, latest_filename=self._list_name, write_meta_graph=False)
        self._timer.update_last_triggered_step(step)

    def _step(self, session: tf.compat.v1.Session) -> int:
        return int(session.run(self._global_step))


def _policy_from(given: str | _Policy | None) -> _Policy:
    policy = _POLICIES.get(given or "fail", given)
    if policy not in _POLICIES.values():
        raise ValueError(f"external_state_policy is {given!r}. Give 'fail', 'warn' or 'ignore'.")
    return policy
