"""The specs of a strategy's replicas, as one."""

from collections.abc import Sequence

import tensorflow as tf

from harness.reference.estimator._dependencies import AccessOrder
from harness.reference.estimator._spec import EstimatorSpec
from harness.reference.estimator._types import MetricPair, Scaffold


def merged_spec(specs: Sequence[EstimatorSpec]) -> EstimatorSpec:
    """Return a spec that runs every replica's updates and initializers. The hooks and the rest are the first's."""
    first = specs[0]
    return first._replace(
        train_op=_grouped([spec.train_op for spec in specs]),
        eval_metric_ops={
            name: _merged_metric(name, [spec.eval_metric_ops[name] for spec in specs]) for name in first.eval_metric_ops
        },
        scaffold=_merged_scaffold([spec.scaffold for spec in specs]),
    )


def _merged_metric(name: str, pairs: Sequence[MetricPair]) -> MetricPair:
    """Return the value and all the updates. TensorFlow's metrics give each replica the same value, that of them all."""
    values, updates = zip(*pairs, strict=True)
    value = tf.nest.map_structure(lambda *tensors: _common_value(name, tensors), *values)
    # Under central storage the replicas share a variable. Keras 3 adds by a read and a write, so they must take turns.
    AccessOrder().add(getattr(update, "op", update) for update in tf.nest.flatten(updates))
    return value, tf.group(updates)


def _common_value(name: str, tensors: Sequence[tf.Tensor]) -> tf.Tensor:
    """Return the first tensor, with a check that the others have its value."""
    first, *others = tensors
    message = (
        f"The metric {name} has another value on each replica. Build it from tf.compat.v1.metrics or from Keras "
        "metrics, which sum over the replicas, or leave out eval_distribute."
    )
    checks = []
    for other in others:
        if other is not first:
            both_are_nan = tf.not_equal(first, first) & tf.not_equal(other, other)
            checks.append(tf.debugging.Assert(tf.reduce_all(tf.equal(first, other) | both_are_nan), [message]))
    with tf.control_dependencies(checks):
        return tf.identity(first)


def _merged_scaffold(scaffolds: Sequence[Scaffold]) -> Scaffold:
    feeds: dict[tf.Tensor, object] = {}
    for scaffold in scaffolds:
        feeds.update(scaffold.init_feed_dict or {})
    return Scaffold(
        init_op=_grouped([scaffold.init_op for scaffold in scaffolds]),
        init_feed_dict=feeds or None,
        local_init_op=_grouped([scaffold.local_init_op for scaffold in scaffolds]),
        copy_from_scaffold=scaffolds[0],
    )


def _grouped(ops: Sequence[tf.Operation | tf.Tensor | None]) -> tf.Operation | None:
    given = [op for op in ops if op is not None]
    if not given:
        return None
    return tf.group(given)
