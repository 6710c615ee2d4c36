"""The training loop."""

import contextlib
import math
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from harness.compat.graphs import listening
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator._types import Hook, InputFn, Listener, Scaffold
from harness.reference.estimator.distribution.placement import Placement
from harness.reference.estimator.training import traps
from harness.reference.estimator.training.checkpoints import AfterRunCaller, CheckpointHook, UsersSaverHook
from harness.reference.estimator.training.progress import ProgressReporter
from harness.reference.estimator.training.session import Session, watches_steps

_v1 = tf.compat.v1
_RUNS_BEFORE_STALL_WARNING = 100  # Gradient accumulation has a few runs that leave the step alone.


class StepLimit(NamedTuple):
    """When training stops: after `steps` more steps, at the global step `max_steps`, or with neither, never."""

    steps: int | None
    max_steps: int | None

    def last_step(self, first_step: int) -> float:
        """Return the global step at which to stop."""
        if self.max_steps:
            return self.max_steps
        if self.steps:
            return first_step + self.steps
        return math.inf


def train(
    program: Program,
    placement: Placement,
    input_fn: InputFn,
    hooks: Sequence[Hook],
    listeners: Sequence[Listener],
    limit: StepLimit,
) -> None:
    """Train until the limit is reached, the input ends, or a hook or a listener asks to stop."""
    config = program.config
    tf.io.gfile.makedirs(config.model_dir)
    with program.new_graph(placement.replicas.scope), contextlib.ExitStack() as stack:
        spec, input_hooks = placement.replicas.build(program, input_fn, ModeKeys.TRAIN, _checked_for_training)
        if not program.latest_checkpoint():
            program.warm_start()
        _v1.add_to_collection(_v1.GraphKeys.LOSSES, spec.loss)

        chief_hooks = spec.training_chief_hooks if config.is_chief else ()
        peer_hooks = stack.enter_context(placement.watching_peers())
        hooks = [*chief_hooks, *input_hooks, *hooks, *spec.training_hooks, *peer_hooks]
        user_savers = [hook for hook in hooks if isinstance(hook, _v1.train.CheckpointSaverHook)]
        loop = _TrainingLoop(program, spec, placement.computes_summaries)
        if user_savers:
            stack.enter_context(listening(user_savers[0], listeners))
            hooks = [UsersSaverHook(hook) if hook in user_savers else hook for hook in hooks]
        elif checkpoint_hook := _checkpoint_hook(config, placement, spec.scaffold, listeners):
            hooks = loop.save_before(hooks, checkpoint_hook)

        session = placement.open_session(program, spec.scaffold, [loop, *hooks])
        with session.monitored:
            loop.run(session, limit)
    tf.get_logger().info("Loss for final step: %s.", loop.last_loss)


def _checked_for_training(spec: EstimatorSpec) -> EstimatorSpec:
    if spec.train_op is None or spec.loss is None:
        raise ValueError(f"Asked to train, the model_fn gave a spec for {spec.mode!r}. Build it for `mode`.")
    return spec


def _checkpoint_hook(
    config: RunConfig, placement: Placement, scaffold: Scaffold, listeners: Sequence[Listener]
) -> CheckpointHook | None:
    """Return the hook that saves, or None if the config turns saving off, or another task does it."""
    if config.save_checkpoints_secs or config.save_checkpoints_steps:
        distinct_listeners = list(dict.fromkeys(listeners))
        return placement.checkpoint_hook(scaffold, distinct_listeners)
    if listeners:
        raise ValueError("Saving listeners would never be called, as checkpoints are off. Set a pace in the RunConfig.")
    return None


class _TrainingLoop(tf.compat.v1.train.SessionRunHook):
    """Runs the steps. It adds ops, so it is made before the session finalizes the graph."""

    def __init__(self, program: Program, spec: EstimatorSpec, computes_summaries: bool) -> None:
        self._program = program
        self._computes_summaries = computes_summaries
        self._spec = spec
        self._checkpoint_hook: CheckpointHook | None = None
        self.last_loss: float | None = None
        # Now, before a saver adds ops of its own that write the variables.
        self._batch_norm_warning = traps.idle_batch_norm_warning(spec.train_op)
        summary_names = [summary.op.name for summary in _v1.get_collection(_v1.GraphKeys.SUMMARIES)]
        if "loss" not in summary_names:
            _v1.summary.scalar("loss", spec.loss)
        self._global_step = _v1.train.get_global_step()
        with tf.control_dependencies([spec.train_op]):
            self._step_and_loss = [self._global_step.read_value(), tf.convert_to_tensor(spec.loss)]

    def save_before(self, hooks: Sequence[Hook], checkpoint_hook: CheckpointHook) -> list[Hook]:
        """Have each checkpoint saved before `hooks` see its step, and return all the hooks for the session."""
        if any(watches_steps(hook) for hook in hooks):
            return [checkpoint_hook, AfterRunCaller(checkpoint_hook, self._step_and_loss), *hooks]
        self._checkpoint_hook = checkpoint_hook
        return [checkpoint_hook, *hooks]

    def after_create_session(self, session: tf.compat.v1.Session, coord: tf.train.Coordinator) -> None:
        # Here, a cluster's session that fails is made anew. Once it is open, only its steps are guarded like that.
        self._restored_step = int(session.run(self._global_step))

    def run(self, session: Session, limit: StepLimit) -> None:
        if self._batch_norm_warning:
            self._program.warn_once(self._batch_norm_warning)
        first_step = self._restored_step
        last_step = limit.last_step(first_step)
        progress = ProgressReporter(self._program.config, first_step, self._computes_summaries)
        run_step = session.stepper(self._step_and_loss)
        run_step_with_summary = session.stepper([*self._step_and_loss, self._spec.scaffold.summary_op])

        step = first_step
        runs = 0
        try:
            while step < last_step and not session.monitored.should_stop():
                if progress.wants_summary(step + 1):
                    new_step, loss, summary = run_step_with_summary()
                else:
                    new_step, loss = run_step()
                    summary = None
                step = int(new_step)
                runs += 1
                self.last_loss = loss
                if math.isnan(loss):
                    raise _v1.train.NanLossDuringTrainingError
                progress.after_step(step, loss, summary)
                if runs == _RUNS_BEFORE_STALL_WARNING and step == first_step:
                    self._program.warn_once(traps.STALLED_STEP_WARNING)
                if self._checkpoint_hook and self._checkpoint_hook.after_step(session.raw, step, loss):
                    break
        except tf.errors.OutOfRangeError:
            if not runs:
                self._program.warn_once(traps.EMPTY_INPUT_WARNING)
        finally:
            progress.flush()
        if runs and step == first_step:
            self._program.warn_once(traps.STALLED_STEP_WARNING)
