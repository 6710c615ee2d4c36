"""Mistakes in a train graph that upstream lets pass in silence."""

from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from harness.compat.graphs import writers_of

STALLED_STEP = (
    "The train_op does not advance the global step, so `steps` and `max_steps` are never reached and no checkpoint "
    "holds the updates. With a Keras optimizer, set `optimizer.iterations = tf.compat.v1.train.get_global_step()` "
    "(Keras 2), or group the train_op with `tf.compat.v1.train.get_global_step().assign_add(1)`."
)


def idle_batch_norm(train_op: Any) -> str | None:
    """A warning if the graph has updates for moving averages that `train_op` does not run."""
    variables = [variable for variable in tf.compat.v1.global_variables() if "moving_mean" in variable.name]
    if not variables:
        return None
    run = ancestors([train_op])
    idle = [each.op.name for each in variables if writers_of(each) and run.isdisjoint(writers_of(each))]
    if not idle:
        return None
    return (
        f"BatchNormalization never updates {idle[0]}, so evaluation and serving use its initial value. Group the "
        "train_op with the layer's `updates` (Keras 2) or the UPDATE_OPS collection (v1 layers), or call the layer "
        "inside a tf.function (Keras 3)."
    )


def ancestors(results: Iterable[Any], fed: Iterable[tf.Tensor] = ()) -> set[tf.Operation]:
    """The ops that have to run to give `results`, when the `fed` tensors are given."""
    given = {tensor.ref() for tensor in fed}
    waiting, found = list(results), set()
    while waiting:
        result = waiting.pop()
        op = result if isinstance(result, tf.Operation) else None if result.ref() in given else result.op
        if op is not None and op not in found:
            found.add(op)
            waiting += [*op.inputs, *op.control_inputs]
    return found
