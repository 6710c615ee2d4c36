"""Evaluation: a graph of metrics, and a run of it over the input."""

import contextlib
import math
import time
from collections.abc import Mapping, Sequence

import tensorflow as tf

from harness.reference.estimator._modes import ModeKeys
from harness.reference.estimator._program import Program
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator._types import EvalResult, Hook, InputFn, Scaffold
from harness.reference.estimator.distribution.inputs import LeftoverBatchesError
from harness.reference.estimator.distribution.placement import evaluation_replicas
from harness.reference.estimator.distribution.replicas import OneReplica, Replicas
from harness.reference.estimator.metrics.events import write_metrics
from harness.reference.estimator.metrics.ops import LossMetric, mean_of
from harness.reference.estimator.training.session import Session, open_session
from harness.reference.estimator.training.untrained import start_untrained

_PROGRESS_LINES = 10
_EVAL_STEP = tf.compat.v1.GraphKeys.EVAL_STEP


def evaluate(
    program: Program, input_fn: InputFn, steps: int | None, hooks: Sequence[Hook], checkpoint: str | None, eval_dir: str
) -> EvalResult:
    """Return the metrics of a checkpoint, and write them to an event file in `eval_dir`."""

    def evaluate_on(replicas: Replicas, steps: int | None) -> EvalResult:
        with program.new_graph(replicas.scope):
            evaluation = Evaluation(program, replicas, input_fn, hooks)
            scaffold = evaluation.scaffold
            if not checkpoint:
                scaffold, guards = start_untrained(program, scaffold, evaluation.update_all)
                evaluation.hooks += guards
            return evaluation.run(scaffold, steps, checkpoint, eval_dir)

    with contextlib.suppress(LeftoverBatchesError):
        return evaluate_on(evaluation_replicas(program.config), steps)
    program.warn_once(
        "The last batches are too few to go round the replicas, so the evaluation is repeated on one device. "
        "To save that time, give a multiple of the number of replicas, or leave out eval_distribute."
    )
    return evaluate_on(OneReplica(), steps=None)  # The input has ended within `steps`, so all of it counts.


class Evaluation:
    """A model's metrics, built in the current graph. Each `run` computes them afresh.

    Attributes:
        scaffold: The model's own way to start a session.
        update_all: The op that adds a batch to every metric.
        hooks: The hooks of each run.
    """

    def __init__(self, program: Program, replicas: Replicas, input_fn: InputFn, hooks: Sequence[Hook]) -> None:
        self._program = program
        spec, input_hooks = replicas.build(program, input_fn, ModeKeys.EVAL, _with_loss_metric)
        metrics = spec.eval_metric_ops
        self._value_tensors = {name: value for name, (value, _) in metrics.items()}
        self._value_tensors["global_step"] = tf.compat.v1.train.get_global_step()
        # A model may have asked TensorFlow for the variable that counts an evaluation's batches.
        count_batch = [counter.assign_add(1) for counter in tf.compat.v1.get_collection(_EVAL_STEP)]
        self.update_all = tf.group([update for _, update in metrics.values()], count_batch)
        self.hooks = [*input_hooks, *hooks, *spec.evaluation_hooks]
        self.scaffold = _initializing_all_locals(spec.scaffold)

    def run(self, scaffold: Scaffold, steps: int | None, checkpoint: str | None, eval_dir: str) -> EvalResult:
        """Return the metrics over `steps` batches, or over all, and write them to an event file in `eval_dir`."""
        log = tf.get_logger()
        log.info("Starting evaluation at %s", time.strftime("%Y-%m-%dT%H:%M:%S"))
        start = time.perf_counter()
        values = _FinalValues(self._value_tensors)
        hooks = [*self.hooks, values]
        session = open_session(self._program.config, scaffold, hooks, checkpoint)
        with session.monitored:
            batch_count = run_batches(session, self.update_all, steps)
            is_empty = not batch_count and not session.monitored.should_stop()
        if is_empty:
            raise ValueError("The input_fn gave no batch, so there are no metrics. Check its files and filters.")
        log.info("Inference Time : %.5fs", time.perf_counter() - start)
        log.info("Finished evaluation at %s", time.strftime("%Y-%m-%d-%H:%M:%S"))
        step = values.result["global_step"]
        record_metrics(eval_dir, values.result, step)
        if checkpoint:
            log.info("Saving 'checkpoint_path' summary for global step %d: %s", step, checkpoint)
            write_metrics(eval_dir, {"checkpoint_path": checkpoint}, step)
        return values.result


def run_batches(session: Session, update: tf.Operation, steps: int | None) -> int:
    """Run `update` `steps` times, or until the input ends, and return how often it ran."""
    run_update = session.stepper(update)
    limit = steps or math.inf
    count = 0
    with contextlib.suppress(tf.errors.OutOfRangeError):
        while count < limit and not session.monitored.should_stop():
            run_update()
            count += 1
            if steps and (count == steps or count % max(steps // _PROGRESS_LINES, 1) == 0):
                tf.get_logger().info("Evaluation [%d/%d]", count, steps)
    return count


def record_metrics(eval_dir: str, result: Mapping[str, object], step: int) -> None:
    """Log an evaluation's metrics, and add them to the folder's event file."""
    readable = [f"{name} = {result[name]!s}" for name in sorted(result, key=str) if not isinstance(result[name], bytes)]
    tf.get_logger().info("Saving dict for global step %d: %s", step, ", ".join(readable))
    write_metrics(eval_dir, {name: value for name, value in result.items() if name != "global_step"}, step)


class _FinalValues(tf.compat.v1.train.SessionRunHook):
    """Reads the metrics last of all, as a user's hook may complete one when it ends."""

    def __init__(self, tensors: dict[str, tf.Tensor]) -> None:
        self._tensors = tensors
        self.result: EvalResult = {}

    def end(self, session: tf.compat.v1.Session) -> None:
        try:
            self.result = session.run(self._tensors)
        except tf.errors.OutOfRangeError:
            raise ValueError(
                "A metric's value reads the input, which has ended. Keep the value in a local variable."
            ) from None


def _with_loss_metric(spec: EstimatorSpec) -> EstimatorSpec:
    for name in ("loss", "global_step"):
        if name in spec.eval_metric_ops and not isinstance(spec.eval_metric_ops[name], LossMetric):
            raise ValueError(f"evaluate() reports {name!r} itself. Give your metric another name.")
    if spec.loss is None:
        raise ValueError(f"Asked to evaluate, the model_fn gave a spec for {spec.mode!r}. Build it for `mode`.")
    return spec._replace(eval_metric_ops={"loss": mean_of(spec.loss), **spec.eval_metric_ops})


def _initializing_all_locals(scaffold: Scaffold) -> Scaffold:
    """Return a scaffold that also initializes the mean loss, of which a model's own local_init_op knows nothing."""
    if scaffold.local_init_op is None:
        return scaffold
    local_init_op = tf.group(scaffold.local_init_op, Scaffold.default_local_init_op())
    return Scaffold(local_init_op=local_init_op, copy_from_scaffold=scaffold)
