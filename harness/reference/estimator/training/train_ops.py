"""What a train_op leaves out and its author meant: updates that nothing runs, and a Keras optimizer's step count."""

import tensorflow as tf

from harness.compat.graphs import writers_of
from harness.reference.estimator._dependencies import ops_needed_for
from harness.reference.estimator._keras_updates import keras_updates, ops_that_nothing_runs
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
    update_ops = [update if isinstance(update, tf.Operation) else update.op for update in updates]
    forgotten = []
    for op in ops_that_nothing_runs([op for op in update_ops if op not in step_ops]):
        further_ops = ops_needed_for([op]) - step_ops
        if not any(further.type in ("Placeholder", "IteratorGetNext") for further in further_ops):
            forgotten.append(op)
    return forgotten
