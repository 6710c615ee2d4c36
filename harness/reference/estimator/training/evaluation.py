"""One evaluation of one checkpoint."""

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator.metrics.events import write_metrics
from harness.reference.estimator.metrics.ops import mean_of
from harness.reference.estimator.training.session import Session, open_session

_train = tf.compat.v1.train


class OwnLoss(NamedTuple):
    """A metric that may be named `loss`, and then takes the place of the mean over batches."""

    value: tf.Tensor
    update: Any


def evaluate(
    program: Program,
    input_fn: Callable[..., Any],
    steps: int | None,
    hooks: Sequence[Any],
    checkpoint: str | None,
    folder: str,
) -> dict[Any, Any]:
    with program.new_graph():
        inputs = program.call_input_fn(input_fn, ModeKeys.EVAL)
        spec = program.call_model_fn(inputs.features, inputs.labels, ModeKeys.EVAL)
        metrics = _with_loss(spec)
        values = {**{name: value for name, (value, _) in metrics.items()}, "global_step": _train.get_global_step()}
        update = tf.group([update for _, update in metrics.values()])
        if not checkpoint:
            program.start_untrained()
        hooks = [*inputs.hooks, *hooks, *spec.evaluation_hooks]
        session = open_session(program.config, _scaffold(spec), hooks, checkpoint_filename_with_path=checkpoint)
        results = None
        with session.monitored:
            if not run_batches(session, update, steps):
                program.warn_once(
                    "The input_fn gave no batch, so the metrics mean nothing. Check its files and filters."
                )
            results = session.raw.run(values)
        if results is None:
            raise ValueError("A metric's value reads the input, which has ended. Keep the value in a local variable.")
        written = {name: value for name, value in results.items() if name != "global_step"}
        write_metrics(folder, {**written, "checkpoint_path": checkpoint}, results["global_step"])
    return results


def run_batches(session: Session, update: tf.Operation, steps: int | None) -> int:
    """Run `update` until `steps` or the end of the input, and say how often it ran."""
    step, count = session.stepper(update), 0
    with contextlib.suppress(tf.errors.OutOfRangeError):
        while count < (steps or math.inf) and not session.monitored.should_stop():
            step()
            count += 1
    return count


def _with_loss(spec: EstimatorSpec) -> dict[Any, tuple[Any, Any]]:
    for name in ("loss", "global_step"):
        if name in spec.eval_metric_ops and not isinstance(spec.eval_metric_ops[name], OwnLoss):
            raise ValueError(f"evaluate() reports {name!r} itself. Give your metric another name.")
    if spec.loss is None:
        raise ValueError(f"Asked to evaluate, the model_fn gave a spec for {spec.mode!r}. Build it for `mode`.")
    return {"loss": mean_of(spec.loss), **spec.eval_metric_ops}


def _scaffold(spec: EstimatorSpec) -> Any:
    """A model's own local_init_op does not know of the loss's variable."""
    if spec.scaffold.local_init_op is None:
        return spec.scaffold
    both = tf.group(spec.scaffold.local_init_op, _train.Scaffold.default_local_init_op())
    return _train.Scaffold(local_init_op=both, copy_from_scaffold=spec.scaffold)
