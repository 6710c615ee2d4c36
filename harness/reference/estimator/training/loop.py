"""The training loop."""

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from harness.compat.graphs import create_global_step_read, listening
from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator.training import traps
from harness.reference.estimator.training.checkpoints import Checkpoints
from harness.reference.estimator.training.progress import Progress
from harness.reference.estimator.training.session import Session, open_session

_v1 = tf.compat.v1
_PATIENCE = 100  # Runs without a step. Gradient accumulation has a few.


def saved_step(program: Program) -> int:
    checkpoint = program.latest_checkpoint()
    reader = checkpoint and tf.train.load_checkpoint(checkpoint)
    return int(reader.get_tensor(program.step_name)) if reader and reader.has_tensor(program.step_name) else 0


def train(
    program: Program,
    input_fn: Callable[..., Any],
    hooks: Sequence[Any],
    listeners: Sequence[Any],
    last_step: Callable[[int], float],
) -> None:
    """Train until the global step is `last_step` of its first value, the input ends, or a hook asks to stop."""
    config = program.config
    tf.io.gfile.makedirs(config.model_dir)
    with program.new_graph(), contextlib.ExitStack() as stack:
        with _v1.device(config.device_fn):
            create_global_step_read()
            inputs = program.call_input_fn(input_fn, ModeKeys.TRAIN)
            spec = program.call_model_fn(inputs.features, inputs.labels, ModeKeys.TRAIN)
        if spec.train_op is None or spec.loss is None:
            raise ValueError(f"Asked to train, the model_fn gave a spec for {spec.mode!r}. Build it for `mode`.")
        if not program.latest_checkpoint():
            program.warm_start()
        hooks = [*spec.training_chief_hooks, *inputs.hooks, *hooks, *spec.training_hooks]
        checkpoints = _checkpoints(program, spec, hooks, listeners, stack)
        loop = _Loop(program, spec, checkpoints)
        session = open_session(
            config, spec.scaffold, [*filter(None, [checkpoints]), *hooks], checkpoint_dir=config.model_dir
        )
        with session.monitored:
            loop.run(session, last_step)


def _checkpoints(
    program: Program, spec: EstimatorSpec, hooks: Sequence[Any], listeners: Sequence[Any], stack: contextlib.ExitStack
) -> Checkpoints | None:
    """Ours, unless the user brought a hook that saves, or turned saving off."""
    if savers := [hook for hook in hooks if isinstance(hook, _v1.train.CheckpointSaverHook)]:
        stack.enter_context(listening(savers[0], listeners))
        return None
    if program.config.save_checkpoints_secs or program.config.save_checkpoints_steps:
        return Checkpoints(program.config, spec.scaffold, list(dict.fromkeys(listeners)))
    if listeners:
        raise ValueError("Saving listeners would never be called, as checkpoints are off. Set a pace in the RunConfig.")
    return None


class _Loop:
    def __init__(self, program: Program, spec: EstimatorSpec, checkpoints: Checkpoints | None) -> None:
        self._program, self._spec, self._checkpoints = program, spec, checkpoints
        # Now, before a saver adds writers of its own.
        self._warning = traps.idle_batch_norm(spec.train_op)
        if not any(summary.op.name == "loss" for summary in _v1.get_collection(_v1.GraphKeys.SUMMARIES)):
            _v1.summary.scalar("loss", spec.loss)
        self._step = _v1.train.get_global_step()
        with tf.control_dependencies([spec.train_op]):
            self._fetches = [self._step.read_value(), tf.convert_to_tensor(spec.loss)]

    def run(self, session: Session, last_step: Callable[[int], float]) -> None:
        if self._warning:
            self._program.warn_once(self._warning)
        start = step = int(session.raw.run(self._step))
        last, runs = last_step(start), 0
        progress = Progress(self._program.config, start)
        plain, summarized = (session.stepper(self._fetches + more) for more in ([], [self._spec.scaffold.summary_op]))
        try:
            while step < last and not session.monitored.should_stop():
                reached, loss, *summary = (summarized if progress.wants_summary(step + 1) else plain)()
                step, runs = int(reached), runs + 1
                if math.isnan(loss):
                    raise _v1.train.NanLossDuringTrainingError
                progress.after_step(step, loss, *summary)
                if runs == _PATIENCE and step == start:
                    self._program.warn_once(traps.STALLED_STEP)
                if self._checkpoints and self._checkpoints.after_step(session.raw, step):
                    break
        except tf.errors.OutOfRangeError:
            if not runs:
                self._program.warn_once(
                    "The input_fn gave no batch, so nothing was trained. Check its files and filters."
                )
        finally:
            progress.flush()
        if runs and step == start:
            self._program.warn_once(traps.STALLED_STEP)
