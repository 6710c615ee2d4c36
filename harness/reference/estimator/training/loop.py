"""The training loop."""

import contextlib
import math
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from harness.compat.graphs import listening, writers_of
from harness.reference.estimator._config import RunConfig
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator._types import Hook, InputFn, Listener, Scaffold
from harness.reference.estimator.distribution.placement import Placement
from harness.reference.estimator.training import train_ops
from harness.reference.estimator.training.checkpoints import AfterRunCaller, CheckpointHook, UsersSaverHook
from harness.reference.estimator.training.divergence import FiniteWeightsGuard
from harness.reference.estimator.training.progress import ProgressReporter
from harness.reference.estimator.training.session import Session, watches_steps

_v1 = tf.compat.v1
_MOST_RUNS_IN_A_STEP = 10_000  # Gradient accumulation has runs that leave the step alone, though far fewer.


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
        spec = spec._replace(train_op=train_ops.completed(spec))
        if not program.latest_checkpoint():
            program.warm_start()
        _v1.add_to_collection(_v1.GraphKeys.LOSSES, spec.loss)

        chief_hooks = spec.training_chief_hooks if config.is_chief else ()
        peer_hooks = stack.enter_context(placement.watching_peers())
        hooks = [*chief_hooks, *input_hooks, *hooks, *spec.training_hooks, *peer_hooks]
        user_savers = [hook for hook in hooks if isinstance(hook, _v1.train.CheckpointSaverHook)]
        loop = _TrainingLoop(program, spec, placement.computes_summaries)
        guards = [] if program.survives_nan_weights else [FiniteWeightsGuard()]
        if user_savers:
            stack.enter_context(listening(user_savers[0], [*guards, *listeners]))
            hooks = [UsersSaverHook(hook) if hook in user_savers else hook for hook in hooks]
        elif checkpoint_hook := _checkpoint_hook(config, placement, spec.scaffold, guards, listeners):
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
    config: RunConfig,
    placement: Placement,
    scaffold: Scaffold,
    guards: Sequence[Listener],
    listeners: Sequence[Listener],
) -> CheckpointHook | None:
    """Return the hook that saves, or None if the config turns saving off, or another task does it."""
    if config.save_checkpoints_secs or config.save_checkpoints_steps:
        distinct_listeners = list(dict.fromkeys([*guards, *listeners]))
        return placement.checkpoint_hook(scaffold, distinct_listeners)
    if listeners:
        raise ValueError(
            "Saving listeners would never be called, as checkpoints are off. "
            "Set save_checkpoints_steps or save_checkpoints_secs."
        )
    return None


class _TrainingLoop(tf.compat.v1.train.SessionRunHook):
    """Runs the steps. It adds ops, so it is made before the session finalizes the graph."""

    def __init__(self, program: Program, spec: EstimatorSpec, computes_summaries: bool) -> None:
        self._program = program
        self._computes_summaries = computes_summaries
        self._spec = spec
        self._checkpoint_hook: CheckpointHook | None = None
        self._saving_hook: CheckpointHook | None = None
        self.last_loss: float | None = None
        summary_names = [summary.op.name for summary in _v1.get_collection(_v1.GraphKeys.SUMMARIES)]
        if "loss" not in summary_names:
            _v1.summary.scalar("loss", spec.loss)
        self._global_step = _v1.train.get_global_step()
        with tf.control_dependencies([spec.train_op]):
            self._step_and_loss = [self._global_step.read_value(), tf.convert_to_tensor(spec.loss)]

    def save_before(self, hooks: Sequence[Hook], checkpoint_hook: CheckpointHook) -> list[Hook]:
        """Have each checkpoint saved before `hooks` see its step, and return all the hooks for the session."""
        self._saving_hook = checkpoint_hook
        if any(watches_steps(hook) for hook in hooks):
            return [checkpoint_hook, AfterRunCaller(checkpoint_hook, self._step_and_loss), *hooks]
        self._checkpoint_hook = checkpoint_hook
        return [checkpoint_hook, *hooks]

    def after_create_session(self, session: tf.compat.v1.Session, coord: tf.train.Coordinator) -> None:
        # Here, a cluster's session that fails is made anew. Once it is open, only its steps are guarded like that.
        self._restored_step = int(session.run(self._global_step))

    def run(self, session: Session, limit: StepLimit) -> None:
        first_step = self._restored_step
        last_step = limit.last_step(first_step)
        has_limit = last_step != math.inf
        if has_limit and not writers_of(self._global_step):
            raise ValueError(train_ops.UNREACHABLE_LIMIT)
        progress = ProgressReporter(self._program.config, first_step, self._computes_summaries)
        run_step = session.stepper(self._step_and_loss)
        run_step_with_summary = session.stepper([*self._step_and_loss, self._spec.scaffold.summary_op])

        step = first_step
        runs = 0
        runs_in_this_step = 0
        try:
            while step < last_step and not session.monitored.should_stop():
                if progress.wants_summary(step + 1):
                    new_step, loss, summary = run_step_with_summary()
                else:
                    new_step, loss = run_step()
                    summary = None
                previous_step, step = step, int(new_step)
                runs_in_this_step = runs_in_this_step + 1 if step == previous_step else 0
                runs += 1
                self.last_loss = loss
                if math.isnan(loss):
                    raise _v1.train.NanLossDuringTrainingError
                progress.after_step(step, loss, summary)
                if runs_in_this_step == _MOST_RUNS_IN_A_STEP and has_limit:
                    raise ValueError(train_ops.UNREACHABLE_LIMIT)
                if self._checkpoint_hook and self._checkpoint_hook.after_step(session.raw, step, loss):
                    break
        except tf.errors.OutOfRangeError:
            if not runs:
                self._report_empty_input()
        finally:
            progress.flush()
        if runs and step == first_step:
            self._program.warn_once(train_ops.STALLED_STEP_WARNING)
            if self._saving_hook:
                self._saving_hook.must_save_at_end = True

    def _report_empty_input(self) -> None:
        """Raise if the model is left untrained. A trained model may have no new data, and a worker an empty shard."""
        message = "The input_fn gave no batch, so nothing was trained. Check its files and filters."
        if self._restored_step == 0 and self._program.config.num_worker_replicas == 1:
            raise ValueError(message) from None
        self._program.warn_once(message)
