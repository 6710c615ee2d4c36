"""Pooling the states of many clients."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from harness.compat.functions import not_converted
from harness.compat.keras import is_metric, is_metric_class
from harness.reference.finalizers._finalizer import create_keras_metric_finalizer
from harness.reference.finalizers._state import Given, Layout


@not_converted
def sum_then_finalize(
    metric_finalizers: Any, local_unfinalized_metrics_type: Any = None
) -> Callable[[Sequence[Any]], Any]:
    """A function that sums a list of clients' states, and finalizes the sum.

    `metric_finalizers` is a finalizer or a Keras metric, and each client then gives one state. Or it is a dict of
    those, and each client gives a dict of states with the same keys.

    `local_unfinalized_metrics_type` is TFF's parameter, which TFF does not read either: the states tell their type.
    """
    finalize = _finalizer_of(metric_finalizers)

    @not_converted
    def aggregate(client_states: Sequence[Any]) -> Any:
        if not isinstance(client_states, list | tuple):
            raise TypeError(f"Got a {type(client_states).__name__}. Pass a list with each client's state.")
        if not client_states:
            raise ValueError("There are no clients to sum. Pass at least one state.")
        return finalize(_sum(client_states))

    return aggregate


def _finalizer_of(given: Any) -> Callable[[Any], Any]:
    if is_metric(given) or is_metric_class(given):
        return create_keras_metric_finalizer(given)
    if callable(given):
        return given
    if not isinstance(given, Mapping):
        raise TypeError(f"Got a {type(given).__name__}. Pass a finalizer, a Keras metric, or a dict of them by name.")
    finalizers = {name: _finalizer_of(each) for name, each in given.items()}

    def finalize_each(states: Any) -> dict[str, Any]:
        if not isinstance(states, Mapping) or set(states) != set(finalizers):
            found = list(states) if isinstance(states, Mapping) else "a list"
            raise ValueError(f"The finalizers are for {list(finalizers)}, but the clients sent {found}. Match them.")
        return {name: finalize(states[name]) for name, finalize in finalizers.items()}

    return finalize_each


def _sum(states: Sequence[Any]) -> Any:
    first = states[0]
    if isinstance(first, Mapping) and any(isinstance(value, Mapping | list) for value in first.values()):
        if any(not isinstance(state, Mapping) or set(state) != set(first) for state in states):
            raise ValueError(f"Not every client sent states for just {list(first)}. Send the same metrics from each.")
        return {name: _sum([state[name] for state in states]) for name in first}
    return _sum_of_one_metric([Given.of(state) for state in states])


def _sum_of_one_metric(states: list[Given]) -> Any:
    fullest = max(states, key=lambda state: len(state.tensors))
    layout = Layout(fullest.specs(is_batch=False), fullest.names)
    columns: list[list[tf.Tensor]] = [[] for _ in fullest.tensors]
    for client, state in enumerate(states):
        if len(state.tensors) < len(columns) and all(map(_is_zero, state.tensors)):
            continue  # A metric that builds late, on a client that had no data.
        own = Layout(state.specs(is_batch=False), state.names)
        places = own.places_of(layout) if (own.names is None) == (layout.names is None) else None
        if places is None:
            raise ValueError(f"The state of client {client} cannot be summed: it is {own}, and another is {layout}.")
        for column, place, spec in zip(columns, places, layout.specs, strict=True):
            column.append(tf.cast(state.tensors[place], spec.dtype))
    sums = [tf.add_n(column) for column in columns]
    return sums if layout.names is None else dict(zip(layout.names, sums, strict=True))


def _is_zero(tensor: tf.Tensor) -> bool:
    value = tf.get_static_value(tensor)
    return value is not None and not np.any(value)
