"""The sum of many clients' states, finalized once."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import tensorflow as tf

from harness.compat.functions import not_converted
from harness.compat.keras import is_metric, is_metric_class
from harness.compat.types import KerasMetric, Nest
from harness.reference.finalizers._finalizer import Finalizer, create_keras_metric_finalizer
from harness.reference.finalizers._state import FlatState, Layout, State

Finalizers: TypeAlias = Finalizer | KerasMetric | Mapping[str, "Finalizers"]
"""A finalizer, a Keras metric or its class, or a dict of those by name."""


@not_converted
def sum_then_finalize(
    metric_finalizers: Finalizers, local_unfinalized_metrics_type: object = None
) -> Callable[[Sequence[Nest]], Nest]:
    """Return a function that sums a list of clients' states, and finalizes the sum.

    That function raises ValueError if the list is empty, or if the states differ in their names, dtypes or shapes.

    Args:
        metric_finalizers: A finalizer or a Keras metric, and each client then gives one state. Or a dict of those,
            and each client gives a dict of states with the same keys.
        local_unfinalized_metrics_type: TFF's parameter, which TFF does not read either: the states tell their type.

    Raises:
        TypeError: `metric_finalizers` is none of those.

    Example:
        >>> aggregate = sum_then_finalize(keras.metrics.Mean)
        >>> float(aggregate([[tf.constant(6.0), tf.constant(3.0)], [tf.constant(4.0), tf.constant(1.0)]]))
        2.5
    """
    finalize = _as_one_finalizer(metric_finalizers)

    @not_converted
    def aggregate(client_states: Sequence[Nest]) -> Nest:
        if not isinstance(client_states, list | tuple):
            raise TypeError(f"Got a {type(client_states).__name__}. Pass a list with each client's state.")
        if not client_states:
            raise ValueError("There are no clients to sum. Pass at least one state.")
        return finalize(_sum_over_clients(client_states))

    return aggregate


def _as_one_finalizer(finalizers: Finalizers) -> Finalizer:
    if is_metric(finalizers) or is_metric_class(finalizers):
        return create_keras_metric_finalizer(finalizers)
    if callable(finalizers):
        return finalizers
    if not isinstance(finalizers, Mapping):
        raise TypeError(
            f"Got a {type(finalizers).__name__}. Pass a finalizer, a Keras metric, or a dict of them by name."
        )
    by_name = {name: _as_one_finalizer(finalizer) for name, finalizer in finalizers.items()}

    def finalize_by_name(states: Nest) -> dict[str, Nest]:
        if not isinstance(states, Mapping) or set(states) != set(by_name):
            sent = list(states) if isinstance(states, Mapping) else "a list"
            raise ValueError(f"The finalizers are for {list(by_name)}, but the clients sent {sent}. Match them.")
        return {name: finalize(states[name]) for name, finalize in by_name.items()}

    return finalize_by_name


def _sum_over_clients(states: Sequence[Nest]) -> Nest:
    """Return the sum of the clients' states, each of which is one metric's or a dict of several metrics'."""
    first = states[0]
    has_several_metrics = isinstance(first, Mapping) and any(
        isinstance(value, Mapping | list | tuple) for value in first.values()
    )
    if not has_several_metrics:
        return _sum_of_like_states(states) or _sum_of_one_metric([_flattened(state) for state in states])
    if any(not isinstance(state, Mapping) or state.keys() != first.keys() for state in states):
        raise ValueError(f"Not every client sent states for just {list(first)}. Send the same metrics from each.")
    return {name: _sum_over_clients([state[name] for state in states]) for name in first}


def _sum_of_like_states(states: Sequence[Nest]) -> State | None:
    """Return the sum if every client sent eager tensors in just the same form, as nearly all do, and else None.

    Looking at each tensor in Python takes ten times as long as adding it, so the op is left to check them.
    """
    first = states[0]
    if not tf.executing_eagerly() or set(map(type, states)) != {type(first)}:
        return None
    if isinstance(first, list | tuple) and len(set(map(len, states))) == 1:
        columns = list(zip(*states, strict=True))
    elif isinstance(first, dict) and all(state.keys() == first.keys() for state in states):
        columns = [tuple(state[name] for state in states) for name in first]
    else:
        return None
    if not all(issubclass(kind, tf.Tensor) for column in columns for kind in set(map(type, column))):
        return None
    try:
        sums = [tf.raw_ops.AddN(inputs=column) for column in columns]
    except (tf.errors.InvalidArgumentError, TypeError, ValueError):
        return None
    if names := _flattened(first).names:
        return dict(zip(names, sums, strict=True))
    return sums


def _flattened(state: Nest) -> FlatState:
    if isinstance(state, tuple):  # As the functions of `create_functional_metric_fns` give it.
        return FlatState.of(list(state))
    return FlatState.of(state)


def _sum_of_one_metric(states: list[FlatState]) -> State:
    layout = max(states, key=lambda state: len(state.tensors)).layout()
    clients_by_layout: dict[Hashable, list[int]] = {}
    for client, state in enumerate(states):
        if len(state.tensors) < len(layout.specs) and all(map(_is_zero, state.tensors)):
            continue  # A metric that builds late, on a client that had no data.
        clients_by_layout.setdefault(state.layout_key(), []).append(client)

    summands: list[list[tf.Tensor]] = [[] for _ in layout.specs]
    for clients in clients_by_layout.values():
        positions = _positions_in_client(clients[0], states[clients[0]].layout(), layout)
        for values, position, spec in zip(summands, positions, layout.specs, strict=True):
            tensors = [states[client].tensors[position] for client in clients]
            if tensors[0].dtype != spec.dtype:
                tensors = [tf.cast(tensor, spec.dtype) for tensor in tensors]
            values.extend(tensors)

    sums = [tf.raw_ops.AddN(inputs=values) for values in summands]  # tf.add_n would convert each tensor again.
    if layout.names is None:
        return sums
    return dict(zip(layout.names, sums, strict=True))


def _positions_in_client(client: int, client_layout: Layout, layout: Layout) -> list[int]:
    """Return where each variable of `layout` is in a client's state. Both must be lists, or both by name."""
    if (client_layout.names is None) == (layout.names is None):
        positions = client_layout.positions_of(layout)
        if positions is not None:
            return positions
    raise ValueError(f"The state of client {client} cannot be summed: it is {client_layout}, and another is {layout}.")


def _is_zero(tensor: tf.Tensor) -> bool:
    value = tf.get_static_value(tensor)
    return value is not None and not np.any(value)
