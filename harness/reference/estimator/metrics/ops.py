"""Any metric as a (value, update) pair whose variables start afresh with each evaluation."""

from typing import NamedTuple

import tensorflow as tf

from harness.compat.graphs import run_after, variables_used_by, writers_of
from harness.compat.keras import backend_variable, is_metric
from harness.compat.strategies import own_copy_of
from harness.compat.types import KerasMetric
from harness.reference._replicas import once_for_all_replicas
from harness.reference.estimator._dependencies import AccessOrder, assigns_a_constant, ops_needed_for
from harness.reference.estimator._types import Metric, MetricPair
from harness.reference.estimator.metrics.streaming import Mean, StreamingMetric

_KEYS = tf.compat.v1.GraphKeys
_INPUT_OPS = (
    "IteratorGetNext",
    "MultiDeviceIteratorGetNext",
    "OptionalGetValue",
    "QueueDequeue",
    "PyFunc",
    "EagerPyFunc",
)


class LossMetric(NamedTuple):
    """A metric that may be named `loss`, and then takes the place of the mean over batches."""

    value: tf.Tensor
    update: tf.Tensor | tf.Operation


def as_pair(name: str, metric: Metric) -> MetricPair:
    """Return a metric's value and its update.

    Raises:
        TypeError: It is neither a pair nor a metric object.
        ValueError: The object was made in another graph, or has not been updated in this one.
    """
    if isinstance(metric, tuple) and len(metric) == 2:
        return metric
    if not (isinstance(metric, StreamingMetric) or is_metric(metric)):
        raise TypeError(f"The metric {name!r} is {metric!r}. Give a (value, update) pair, or a Keras metric.")
    return _pair_of_object(name, metric)


def mean_of(values: tf.Tensor) -> MetricPair:
    """Return a metric that averages `values` over all batches."""
    mean = Mean()
    mean.update_state(values)
    return mean.result(), mean.updates[0]


def _pair_of_object(name: str, metric: KerasMetric) -> MetricPair:
    variables = [backend_variable(variable) for variable in metric.variables]
    if tf.executing_eagerly():
        return metric.result(), tf.constant([])
    graph = tf.compat.v1.get_default_graph()
    if any(getattr(variable, "graph", None) is not graph for variable in variables):
        raise ValueError(f"The metric {name!r} was made outside this call of the model_fn. Make it inside.")
    updates = metric.updates if hasattr(metric, "updates") else _unrecorded_updates(variables)
    if not updates:
        raise ValueError(f"The metric {name!r} would never change. Call its update_state in the model_fn.")
    if not isinstance(metric, StreamingMetric):
        _make_local(variables)
    value = once_for_all_replicas(metric.result)
    if len(updates) == 1:
        return value, updates[0]
    return value, tf.group(updates)


def _make_local(variables: list[tf.Variable]) -> None:
    """Keep a metric's variables out of checkpoints, where Keras 3 puts them."""
    variable_ids = {id(variable) for variable in variables}
    for key in (_KEYS.GLOBAL_VARIABLES, _KEYS.TRAINABLE_VARIABLES, _KEYS.LOCAL_VARIABLES, _KEYS.METRIC_VARIABLES):
        collection = tf.compat.v1.get_collection_ref(key)
        collection[:] = [variable for variable in collection if id(variable) not in variable_ids]
    for key in (_KEYS.LOCAL_VARIABLES, _KEYS.METRIC_VARIABLES):
        tf.compat.v1.get_collection_ref(key).extend(variables)


def _unrecorded_updates(variables: list[tf.Variable]) -> list[tf.Operation]:
    """Return the ops that update the variables. Keras 3 adds them to the graph in no order, and keeps no record."""
    writers = {op for variable in variables for op in writers_of(variable)}
    # A constant comes from reset_state, and each evaluation starts afresh anyway.
    updates = {op for op in writers if not assigns_a_constant(op)}
    needed = ops_needed_for(updates)
    in_code_order = [op for op in tf.compat.v1.get_default_graph().get_operations() if op in needed]
    handles = {own_copy_of(variable).op for variable in variables}
    AccessOrder().add(op for op in in_code_order if not handles.isdisjoint(variables_used_by(op)))
    # The count of a batch of known size is a constant, which would be added even at the step where the input ends.
    batch_reads: list[tf.Operation] = []
    for op in in_code_order:
        if op in updates:
            run_after(op, batch_reads)
        elif op.type.startswith(_INPUT_OPS):
            batch_reads.append(op)
    return [op for op in in_code_order if op in updates]
