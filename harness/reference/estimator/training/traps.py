"""Warnings of mistakes in a train graph that upstream lets pass in silence."""

import tensorflow as tf

from harness.compat.graphs import writers_of
from harness.reference.estimator._dependencies import ops_needed_for

EMPTY_INPUT_WARNING = "The input_fn gave no batch, so nothing was trained. Check its files and filters."
STALLED_STEP_WARNING = (
    "The train_op does not advance the global step, so `steps` and `max_steps` are never reached and no checkpoint "
    "holds the updates. With a Keras optimizer, set `optimizer.iterations = tf.compat.v1.train.get_global_step()` "
    "(Keras 2), or group the train_op with `tf.compat.v1.train.get_global_step().assign_add(1)`."
)


def idle_batch_norm_warning(train_op: tf.Operation | tf.Tensor) -> str | None:
    """Return a warning if the graph has updates for moving averages that `train_op` does not run."""
    moving_means = [variable for variable in tf.compat.v1.global_variables() if "moving_mean" in variable.name]
    if not moving_means:
        return None
    training_ops = ops_needed_for([train_op])
    for variable in moving_means:
        updates = writers_of(variable)
        if updates and training_ops.isdisjoint(updates):
            return (
                f"BatchNormalization never updates {variable.op.name}, so evaluation and serving use its initial "
                "value. Group the train_op with the layer's `updates` (Keras 2) or the UPDATE_OPS collection "
                "(v1 layers), or call the layer inside a tf.function (Keras 3)."
            )
    return None
