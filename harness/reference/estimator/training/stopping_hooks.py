"""The hooks by which one task, and then every other, stops early."""

import time
from collections.abc import Callable

import tensorflow as tf

from harness.reference.estimator._estimator import Estimator
from harness.reference.estimator.distribution.lockstep import Poll

_v1 = tf.compat.v1


class EarlyStoppingHook(tf.compat.v1.train.SessionRunHook):
    """Stops when a function says so, and sets the flag that the workers watch."""

    def __init__(self, should_stop: Callable[[], bool], timer: tf.compat.v1.train.SecondOrStepTimer) -> None:
        self._should_stop = should_stop
        self._timer = timer

    def begin(self) -> None:
        self._global_step = _v1.train.get_global_step()
        flag = _stop_flag()
        self._set_flag = tf.group(flag.assign(True))
        self._clear_flag = tf.group(flag.assign(False))

    def after_create_session(self, session: tf.compat.v1.Session, coord: tf.train.Coordinator) -> None:
        session.run(self._clear_flag)  # The checkpoint may be from a run that stopped early.

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        step = run_context.session.run(self._global_step)
        if not self._timer.should_trigger_for_step(step):
            return
        self._timer.update_last_triggered_step(step)
        if self._decides_to_stop(run_context.session):
            tf.get_logger().info("Requesting early stopping at global step %d", step)
            run_context.session.run(self._set_flag)
            run_context.request_stop()

    def _decides_to_stop(self, session: tf.compat.v1.Session) -> bool:
        return self._should_stop()


class LockstepEarlyStoppingHook(EarlyStoppingHook):
    """Runs on each worker of a MultiWorkerMirroredStrategy. All stop at the step at which one would."""

    def begin(self) -> None:
        super().begin()
        self._poll = Poll()

    def _decides_to_stop(self, session: tf.compat.v1.Session) -> bool:
        return self._poll.any(session, bool(self._should_stop()))


class StopWithTheChiefHook(tf.compat.v1.train.SessionRunHook):
    """Stops a worker once the chief has set the flag."""

    def begin(self) -> None:
        self._fetches = _v1.train.SessionRunArgs(_stop_flag())

    def before_run(self, run_context: tf.compat.v1.train.SessionRunContext) -> tf.compat.v1.train.SessionRunArgs:
        return self._fetches

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        if run_values.results:
            tf.get_logger().info("The chief has requested early stopping.")
            run_context.request_stop()


class StopAtSavedStepHook(tf.compat.v1.train.SessionRunHook):
    """Stops a worker once the chief has saved `last_step`. From that step on, it waits between its steps."""

    def __init__(self, estimator: Estimator, last_step: int, wait_secs: float) -> None:
        self._estimator = estimator
        self._last_step = last_step
        self._wait_secs = wait_secs

    def begin(self) -> None:
        self._global_step = _v1.train.get_global_step()

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        if run_context.session.run(self._global_step) < self._last_step:
            return
        if self._estimator._new_program().saved_step() >= self._last_step:
            run_context.request_stop()
        else:
            time.sleep(self._wait_secs)


def _stop_flag() -> tf.Variable:
    """Return the flag, under upstream's name: it will not resume a checkpoint that lacks it."""
    with _v1.variable_scope("signal_early_stopping", reuse=_v1.AUTO_REUSE):
        return _v1.get_variable("STOP", initializer=False, dtype=tf.bool, trainable=False)
