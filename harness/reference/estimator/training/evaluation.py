"""One evaluation of one checkpoint."""

import contextlib
import math
from collections.abc import Sequence

import tensorflow as tf

from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator._types import EvalResult, Hook, InputFn, MetricPair, Scaffold
from harness.reference.estimator.metrics.events import write_metrics
from harness.reference.estimator.metrics.ops import LossMetric, mean_of
from harness.reference.estimator.training.session import Session, open_session

_EMPTY_INPUT_WARNING = "The input_fn gave no batch, so the metrics mean nothing. Check its files and filters."


def evaluate(
    program: Program, input_fn: InputFn, steps: int | None, hooks: Sequence[Hook], checkpoint: str | None, eval_dir: str
) -> EvalResult:
    """Return the metrics of a checkpoint, and write them to an event file in `eval_dir`."""
    with program.new_graph():
        inputs = program.call_input_fn(input_fn, ModeKeys.EVAL)
        spec = program.call_model_fn(inputs.features, inputs.labels, ModeKeys.EVAL)
        metrics = _metrics_with_loss(spec)
        value_tensors = {name: value for name, (value, _) in metrics.items()}
        value_tensors["global_step"] = tf.compat.v1.train.get_global_step()
        update_all = tf.group([update for _, update in metrics.values()])
        if not checkpoint:
            program.start_untrained()

        hooks = [*inputs.hooks, *hooks, *spec.evaluation_hooks]
        scaffold = _initializing_all_locals(spec.scaffold)
        session = open_session(program.config, scaffold, hooks, checkpoint_filename_with_path=checkpoint)
        result = None
        with session.monitored:
            if not run_batches(session, update_all, steps):
                program.warn_once(_EMPTY_INPUT_WARNING)
            result = session.raw.run(value_tensors)
        if result is None:  # The session swallowed an OutOfRangeError.
            raise ValueError("A metric's value reads the input, which has ended. Keep the value in a local variable.")

        record = {**result, "checkpoint_path": checkpoint}
        step = record.pop("global_step")
        write_metrics(eval_dir, record, step)
    return result


def run_batches(session: Session, update: tf.Operation, steps: int | None) -> int:
    """Run `update` `steps` times, or until the input ends, and return how often it ran."""
    run_update = session.stepper(update)
    limit = steps or math.inf
    count = 0
    with contextlib.suppress(tf.errors.OutOfRangeError):
        while count < limit and not session.monitored.should_stop():
            run_update()
            count += 1
    return count


def _metrics_with_loss(spec: EstimatorSpec) -> dict[str, MetricPair]:
    for name in ("loss", "global_step"):
        if name in spec.eval_metric_ops and not isinstance(spec.eval_metric_ops[name], LossMetric):
            raise ValueError(f"evaluate() reports {name!r} itself. Give your metric another name.")
    if spec.loss is None:
        raise ValueError(f"Asked to evaluate, the model_fn gave a spec for {spec.mode!r}. Build it for `mode`.")
    return {"loss": mean_of(spec.loss), **spec.eval_metric_ops}


def _initializing_all_locals(scaffold: Scaffold) -> Scaffold:
    """Return a scaffold that also initializes the mean loss, of which a model's own local_init_op knows nothing."""
    if scaffold.local_init_op is None:
        return scaffold
    local_init_op = tf.group(scaffold.local_init_op, Scaffold.default_local_init_op())
    return Scaffold(local_init_op=local_init_op, copy_from_scaffold=scaffold)
