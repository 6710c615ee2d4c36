"""Any metric as a (value, update) pair whose variables start afresh with each evaluation."""

from typing import Any

import tensorflow as tf

from harness.compat.graphs import writers_of
from harness.compat.keras import backend_variable, is_metric
from harness.reference.estimator.metrics.streaming import Mean, StreamingMetric

_KEYS = tf.compat.v1.GraphKeys


def as_pair(name: Any, metric: Any) -> tuple[Any, Any]:
    if isinstance(metric, tuple) and len(metric) == 2:
        return metric
    if not (isinstance(metric, StreamingMetric) or is_metric(metric)):
        raise TypeError(f"The metric {name!r} is {metric!r}. Give a (value, update) pair, or a Keras metric.")
    variables = [backend_variable(variable) for variable in metric.variables]
    if tf.executing_eagerly():
        return metric.result(), tf.constant([])
    if any(getattr(variable, "graph", None) is not tf.compat.v1.get_default_graph() for variable in variables):
        raise ValueError(f"The metric {name!r} was made outside this call of the model_fn. Make it inside.")
    updates = metric.updates if hasattr(metric, "updates") else _stray_updates(name, variables)
    if not updates:
        raise ValueError(f"The metric {name!r} would never change. Call its update_state in the model_fn.")
    if not isinstance(metric, StreamingMetric):
        _make_local(variables)
    return metric.result(), updates[0] if len(updates) == 1 else tf.group(updates)


def mean_of(values: tf.Tensor) -> tuple[Any, Any]:
    mean = Mean()
    mean.update_state(values)
    return mean.result(), mean.updates[0]


def _make_local(variables: list[tf.Variable]) -> None:
    """Keep a metric's variables out of checkpoints, where Keras 3 puts them."""
    own = {id(variable) for variable in variables}
    for key in (_KEYS.GLOBAL_VARIABLES, _KEYS.TRAINABLE_VARIABLES, _KEYS.LOCAL_VARIABLES, _KEYS.METRIC_VARIABLES):
        collection = tf.compat.v1.get_collection_ref(key)
        collection[:] = [variable for variable in collection if id(variable) not in own]
        if key in (_KEYS.LOCAL_VARIABLES, _KEYS.METRIC_VARIABLES):
            collection += variables


def _stray_updates(name: Any, variables: list[tf.Variable]) -> list[tf.Operation]:
    """Keras 3 adds its assignments to the graph, and keeps no record of them."""
    writers = [writers_of(variable) for variable in variables]
    if any(len(ops) > 1 for ops in writers):
        raise ValueError(
            f"The Keras 3 metric {name!r} is updated more than once for each batch, in no fixed order. "
            "Put its updates in one tf.function."
        )
    return list(dict.fromkeys(op for ops in writers for op in ops))
