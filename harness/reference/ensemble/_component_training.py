"""Training a subnetwork or an ensemble whose own hooks may stop it while the others go on."""

import contextlib
from collections.abc import Iterator, Sequence

import tensorflow as tf

from harness.reference.ensemble._ensemble_builder import EnsembleSpec
from harness.reference.ensemble._stops import StopMark
from harness.reference.ensemble._subnetwork_manager import SubnetworkSpec
from harness.reference.estimator import RunConfig

_train = tf.compat.v1.train


class ComponentTrainer(tf.compat.v1.train.SessionRunHook):
    """Adds a component's train op to each step, until one of its hooks stops it.

    Attributes:
        increment: What a step adds to the component's count of steps: 1, or 0 once it has stopped.
        is_stopped: Whether it has, once there is a session.
    """

    def __init__(self, component: SubnetworkSpec | EnsembleSpec, config: RunConfig, round_number: int) -> None:
        assert component.train_op is not None
        self._train_op = component.train_op.train_op
        self._is_chief = config.is_chief
        self._hooks = list(component.train_op.hooks)
        if config.is_chief:
            self._hooks = [*component.train_op.chief_hooks, *self._hooks]
        self._name = component.name
        self._step = component.step
        self._mark = StopMark(config.model_dir, round_number, component.name)
        self.increment = tf.compat.v1.placeholder_with_default(tf.constant(1, tf.int64), [])

    def with_component_hooks(self) -> list[tf.compat.v1.train.SessionRunHook]:
        """Return this hook, and then the component's, whose requests to stop come to this one."""
        return [self, *(_ComponentHook(hook, self) for hook in self._hooks)]

    def stop(self, reason: str) -> None:
        """Leave the component out of all later steps."""
        tf.get_logger().info("Now stopping '%s' training: %s", self._name, reason)
        self.is_stopped = True
        if self._is_chief:
            self._mark.write(self._steps_trained, reason)

    def after_create_session(self, session: tf.compat.v1.Session, coord: tf.train.Coordinator) -> None:
        self._steps_trained = int(session.run(self._step))
        self.is_stopped = self._mark.holds_at(self._steps_trained)
        if self._is_chief and not self.is_stopped:
            self._mark.remove()

    def before_run(self, run_context: tf.compat.v1.train.SessionRunContext) -> tf.compat.v1.train.SessionRunArgs:
        if self.is_stopped:
            return _train.SessionRunArgs([], feed_dict={self.increment: 0})
        self._steps_trained += 1
        return _train.SessionRunArgs(self._train_op)


class RoundEnder(tf.compat.v1.train.SessionRunHook):
    """Ends the round when each subnetwork has stopped, or has trained `max_steps` steps.

    Once one has stopped, the global step lags behind the others' steps, and so cannot tell that. `trainers` has an
    entry for each subnetwork, which is None if nothing can stop it.
    """

    def __init__(
        self, subnetworks: Sequence[SubnetworkSpec], trainers: Sequence[ComponentTrainer | None], max_steps: float
    ) -> None:
        self._steps = [subnetwork.step.read_value() for subnetwork in subnetworks]
        self._trainers = trainers
        self._max_steps = max_steps

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        stopped = [trainer is not None and trainer.is_stopped for trainer in self._trainers]
        if not any(stopped):
            return
        if all(stopped) or max(run_context.session.run(self._steps)) >= self._max_steps:
            run_context.request_stop()


class _ComponentHook(tf.compat.v1.train.SessionRunHook):
    """A hook from a TrainOpSpec. If it asks to stop, or reads to the end of an input, only its component stops."""

    def __init__(self, hook: tf.compat.v1.train.SessionRunHook, trainer: ComponentTrainer) -> None:
        self._hook = hook
        self._trainer = trainer

    def begin(self) -> None:
        self._hook.begin()

    def after_create_session(self, session: tf.compat.v1.Session, coord: tf.train.Coordinator) -> None:
        with self._stopping_at_end_of_input():
            self._hook.after_create_session(session, coord)

    def before_run(self, run_context: tf.compat.v1.train.SessionRunContext) -> tf.compat.v1.train.SessionRunArgs | None:
        if self._trainer.is_stopped:
            return None
        self._context = _train.SessionRunContext(run_context.original_args, run_context.session)
        with self._stopping_at_end_of_input():
            return self._hook.before_run(self._context)
        return None

    def after_run(
        self, run_context: tf.compat.v1.train.SessionRunContext, run_values: tf.compat.v1.train.SessionRunValues
    ) -> None:
        if self._trainer.is_stopped:
            return
        with self._stopping_at_end_of_input():
            self._hook.after_run(self._context, run_values)
        if self._context.stop_requested:
            self._trainer.stop("one of its hooks asked to stop.")

    def end(self, session: tf.compat.v1.Session) -> None:
        with self._stopping_at_end_of_input():
            self._hook.end(session)

    @contextlib.contextmanager
    def _stopping_at_end_of_input(self) -> Iterator[None]:
        try:
            yield
        except (tf.errors.OutOfRangeError, StopIteration):
            self._trainer.stop("its input has ended.")
