"""What a train_op leaves out and its author meant: updates that nothing runs, and a Keras optimizer's step count."""

import tensorflow as tf

from harness.compat.graphs import run_after, writers_of
from harness.reference.estimator._dependencies import ops_needed_for
from harness.reference.estimator._keras_updates import keras_updates
from harness.reference.estimator._spec import EstimatorSpec

_v1 = tf.compat.v1
_REMEDY = "Pass `global_step` to `minimize`, or add `tf.compat.v1.train.get_global_step().assign_add(1)` to it."
UNREACHABLE_LIMIT = (
    f"The train_op does not advance the global step, so it never reaches `steps` or `max_steps`. {_REMEDY}"
)
STALLED_STEP_WARNING = f"The train_op did not advance the global step. {_REMEDY}"


def completed(spec: EstimatorSpec) -> tf.Operation | tf.Tensor:
    """Return the spec's train_op with what it leaves out, or the same op if it leaves out nothing."""
    train_op = spec.train_op
    keras = keras_updates()
    # A model's own hook may run any op, as those of a GAN do. TensorFlow's hooks only watch.
    hooks = [*spec.training_hooks, *spec.training_chief_hooks]
    hooks_may_train = any(not type(hook).__module__.startswith("tensorflow.") for hook in hooks)

    updates = [*_v1.get_collection(_v1.GraphKeys.UPDATE_OPS), *keras.optimizer_steps]
    if updates and not hooks_may_train and (forgotten := _forgotten(updates, spec)):
        for op in forgotten:  # One that needs no input would else also run at the step where the input ends.
            run_after(op, [spec.loss.op])
        train_op = tf.group(train_op, forgotten)

    if not keras.has_optimizer:
        return train_op
    step = _v1.train.get_global_step()
    writers = writers_of(step)
    if (writers and hooks_may_train) or not ops_needed_for([train_op]).isdisjoint(writers):
        return train_op
    with tf.control_dependencies([train_op, spec.loss]):
        return tf.group(step.assign_add(1, read_value=False))


def _forgotten(updates: list[tf.Operation | tf.Tensor], spec: EstimatorSpec) -> list[tf.Operation]:
    """Return the updates that nothing runs, and that need no input which the step does not read anyway."""
    step_ops = ops_needed_for([spec.train_op, spec.loss])
    forgotten = []
    for op in _depended_on_by_nothing(updates):
        further_ops = ops_needed_for([op]) - step_ops
        if further_ops and not any(further.type in ("Placeholder", "IteratorGetNext") for further in further_ops):
            forgotten.append(op)
    return forgotten


def _depended_on_by_nothing(updates: list[tf.Operation | tf.Tensor]) -> list[tf.Operation]:
    """Return the ops of those updates for which no other op waits."""
    graph = _v1.get_default_graph()
    # `variable.assign` returns a variable, and gives it a read that waits for the write whether or not it is used.
    own_reads: set[tf.Operation] = set()
    for update in updates:
        if isinstance(update, tf.Variable):
            own_reads |= ops_needed_for([graph.as_graph_element(update)]) - ops_needed_for([update.op])
    awaited = {earlier for op in graph.get_operations() if op not in own_reads for earlier in op.control_inputs}
    ops = [update if isinstance(update, tf.Operation) else update.op for update in updates]
    return [op for op in ops if op not in awaited and not any(output.consumers() for output in op.outputs)]
