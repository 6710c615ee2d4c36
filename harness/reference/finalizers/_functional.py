"""Keras metrics as three pure functions: one makes a state, one adds a batch to it, and one gives its result."""

from collections.abc import Callable, Mapping
from typing import NoReturn, TypeAlias

import tensorflow as tf

from harness.compat.functions import Function, converted, eagerly, not_converted
from harness.compat.keras import backend_variable, is_metric
from harness.compat.types import KerasMetric, Nest, TfFunction
from harness.reference.finalizers._constructors import BUILD_LOCK, MetricConstructor, constructor_of
from harness.reference.finalizers._finalizer import create_keras_metric_finalizer
from harness.reference.finalizers._matching_metric import matching_metric
from harness.reference.finalizers._state import FlatState
from harness.reference.finalizers._substitution import call_in_current_graph, trace_on_values

MetricsConstructor: TypeAlias = Callable[[], Nest] | Mapping[str, MetricConstructor]
"""A function that makes a metric or a dict of them by name, or a dict of functions that each make one."""


@not_converted
def create_functional_metric_fns(metrics_constructor: MetricsConstructor) -> tuple[TfFunction, TfFunction, TfFunction]:
    """Return `initialize`, `update` and `finalize`: three `tf.function`s that pass a state, and hold no variable.

    A metric's state is a tuple of tensors in the order of `metric.variables`. A dict of metrics has a dict of states.

    - `initialize()` gives the state of metrics that have seen no data.
    - `update(state, labels, batch_output, sample_weight=None)` gives the state after each metric's
      `update_state(y_true=labels, y_pred=batch_output.predictions)`, with `sample_weight` if there is one.
    - `finalize(state)` gives the results.

    Args:
        metrics_constructor: A function of no arguments that makes a metric of either Keras, or a dict of metrics by
            name. Or a dict of functions that each make a metric.

    Raises:
        TypeError: `metrics_constructor` is none of those.

    Example:
        >>> initialize, update, finalize = create_functional_metric_fns(keras.metrics.Accuracy)
        >>> BatchOutput = collections.namedtuple("BatchOutput", "predictions")
        >>> float(finalize(update(initialize(), [1.0, 1.0], BatchOutput([0.0, 1.0]))))
        0.5
    """
    metrics = _new_metrics(metrics_constructor)
    finalizers = [create_keras_metric_finalizer(_constructor_giving(metric)) for metric in tf.nest.flatten(metrics)]
    with eagerly():
        initial_state = tf.nest.map_structure(_arrays_of, metrics)
    traced_metrics = []  # Keeps alive the tables that the traces of `update` may use.

    def initialize() -> Nest:
        return tf.nest.map_structure(tf.constant, initial_state)

    def update(state: Nest, labels: Nest, batch_output: object, sample_weight: Nest = None) -> Nest:
        if not hasattr(batch_output, "predictions"):
            raise ValueError(
                f"batch_output is a {type(batch_output).__name__}, with no attribute `predictions`. "
                "Pass a named tuple that has one."
            )
        batch = {"y_true": labels, "y_pred": batch_output.predictions}
        if sample_weight is not None:
            batch["sample_weight"] = sample_weight
        # Fresh ones, as a metric may keep something of a trace, such as the shape of its data.
        fresh_metrics = tf.nest.flatten(_new_metrics(metrics_constructor))
        traced_metrics.extend(fresh_metrics)
        pairs = zip(fresh_metrics, _state_of_each(metrics, state), strict=True)
        updated = [_updated(metric, values, batch) for metric, values in pairs]
        return tf.nest.pack_sequence_as(metrics, updated)

    def finalize(state: Nest) -> Nest:
        pairs = zip(finalizers, _state_of_each(metrics, state), strict=True)
        return tf.nest.pack_sequence_as(metrics, [finalizer(values) for finalizer, values in pairs])

    as_function = tf.function(autograph=False)
    return as_function(initialize), as_function(update), as_function(finalize)


def _new_metrics(constructor: MetricsConstructor) -> Nest:
    with BUILD_LOCK, eagerly():
        if isinstance(constructor, Mapping):
            metrics = tf.nest.map_structure(lambda construct: constructor_of(construct)(), constructor)
        elif callable(constructor) and not is_metric(constructor):
            metrics = constructor()
        else:
            raise TypeError(
                f"Got a {type(constructor).__name__}. Pass a function that makes Keras metrics, such as a metric's "
                "class, or a dict of such functions by name."
            )

    if isinstance(metrics, Mapping) and not all(isinstance(name, str) for name in metrics):
        raise TypeError(f"The metrics are named {list(metrics)}. Name each with a string.")
    for metric in tf.nest.flatten(metrics):
        if not is_metric(metric):
            raise TypeError(f"The constructor made a {type(metric).__name__}. It must make only Keras metrics.")
    return metrics


def _constructor_giving(metric: KerasMetric) -> MetricConstructor:
    return lambda: metric


def _arrays_of(metric: KerasMetric) -> Nest:
    return tuple(backend_variable(variable).numpy() for variable in metric.variables)


def _state_of_each(metrics: Nest, state: Nest) -> list[list[tf.Tensor]]:
    """Return each metric's part of `state`, in the order in which `tf.nest.flatten` gives the metrics."""
    if is_metric(metrics):
        if not isinstance(state, list | tuple):
            raise ValueError(
                f"The state of {type(metrics).__name__} is a {type(state).__name__}. "
                "Pass a tuple, as initialize and update give it."
            )
        return [[tf.convert_to_tensor(value) for value in state]]

    keys = _keys(metrics)
    if _keys(state) != keys:
        raise ValueError(
            f"The metrics are {keys}, but the state is for {_keys(state)}. Pass what initialize or update gave."
        )
    return [values for key in keys for values in _state_of_each(metrics[key], state[key])]


def _keys(container: Nest) -> list[str] | list[int]:
    if isinstance(container, Mapping):
        return sorted(container)
    if isinstance(container, list | tuple):
        return list(range(len(container)))
    return []


def _updated(metric: KerasMetric, values: list[tf.Tensor], batch: Mapping[str, Nest]) -> tuple[tf.Tensor, ...]:
    """Add to the current graph the values that the metric's variables have after one more batch."""
    matching_metric(FlatState.of(values).layout(), _constructor_giving(metric))  # Raises unless the values fit.

    def refuse_new_variable(*_: object, **__: object) -> NoReturn:
        raise ValueError(
            f"{type(metric).__name__} makes variables when it first sees data, so initialize cannot know its state. "
            "Pass a constructor that returns it built: update it once, and call reset_state."
        )

    update_state = metric.update_state
    if isinstance(type(metric).update_state, Function):  # Its writes have to be in our own graph.
        update_state = type(metric).update_state.python_function.__get__(metric)

    def values_after_update(metric: KerasMetric) -> tuple[tf.Tensor, ...]:
        with tf.variable_creator_scope(refuse_new_variable):
            converted(update_state)(**batch)
        return tuple(backend_variable(variable).read_value() for variable in metric.variables)

    with BUILD_LOCK:
        trace = trace_on_values(metric, "update_state", values_after_update)
    specs = trace.structured_input_signature[0]
    checked = [tf.ensure_shape(value, spec.shape) for value, spec in zip(values, specs, strict=True)]
    return call_in_current_graph(trace, checked)
