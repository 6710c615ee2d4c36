"""Finalizers, for one state and for a batch of them."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import TypeAlias

import tensorflow as tf

from harness.compat.functions import Trace, call_flat, eagerly, not_converted
from harness.compat.types import KerasMetric, Nest
from harness.reference.finalizers._chunks import map_chunks, rows_per_chunk
from harness.reference.finalizers._constructors import BUILD_LOCK, MetricConstructor, constructor_of
from harness.reference.finalizers._formula import Formula
from harness.reference.finalizers._matching_metric import matching_metric
from harness.reference.finalizers._state import FlatState, Layout, State
from harness.reference.finalizers._swapped_counts import assert_not_swapped, negative_counts

Finalizer: TypeAlias = Callable[[State], Nest]
"""A function from the values of a metric's variables to the metric's result."""


@not_converted
def create_keras_metric_finalizer(metric: KerasMetric | MetricConstructor) -> Finalizer:
    """Return a function from the values of a metric's variables to its result.

    The function takes a list of tensors in the order of `metric.variables`, or a dict of them by name, as
    `metric_state` gives it. It raises ValueError for values that do not fit the variables. It keeps no state between
    calls, and works eagerly, in a `tf.function` and in a v1 graph.

    Args:
        metric: A metric of either Keras, or a function of no arguments that makes one.

    Raises:
        TypeError: `metric` is neither, or it cannot be rebuilt from its config.

    Example:
        >>> finalize = create_keras_metric_finalizer(keras.metrics.Mean)
        >>> float(finalize({"total": tf.constant(6.0), "count": tf.constant(4.0)}))
        1.5
    """
    return _create_finalizer(metric, is_batch=False)


@not_converted
def create_batch_finalizer(metric: KerasMetric | MetricConstructor) -> Finalizer:
    """Return a finalizer for N states at once. Each value, and each result, has a leading axis of N.

    Args:
        metric: A metric of either Keras, or a function of no arguments that makes one.

    Raises:
        TypeError: `metric` is neither, or it cannot be rebuilt from its config.

    Example:
        >>> finalize = create_batch_finalizer(keras.metrics.Mean)
        >>> finalize({"total": tf.constant([6.0, 1.0]), "count": tf.constant([4.0, 2.0])}).numpy().tolist()
        [1.5, 0.5]
    """
    return _create_finalizer(metric, is_batch=True)


def _create_finalizer(metric: KerasMetric | MetricConstructor, is_batch: bool) -> Finalizer:
    construct = constructor_of(metric)
    with BUILD_LOCK, eagerly():
        construct()  # A bad constructor fails now, and not at the first call.

    @functools.cache
    def finalizer_for(layout: Layout) -> _LayoutFinalizer:
        with BUILD_LOCK, eagerly():
            match = matching_metric(layout, construct)
            return _LayoutFinalizer(match.metric, match.positions, layout, is_batch)

    by_shapes: dict[Hashable, _LayoutFinalizer] = {}

    @not_converted
    def finalize(unfinalized_metric_values: State) -> Nest:
        state = FlatState.of(unfinalized_metric_values)
        if is_batch:
            return finalizer_for(state.row_layout())(state.tensors)
        if not tf.executing_eagerly():
            return finalizer_for(state.layout())(state.tensors)
        key = state.layout_key()
        if key not in by_shapes:
            by_shapes[key] = finalizer_for(state.layout())
        return by_shapes[key](state.tensors)

    return finalize


class _LayoutFinalizer:
    """The finalizer for states of one layout. `positions` says where each of the metric's variables is in a state."""

    def __init__(self, metric: KerasMetric, positions: list[int], layout: Layout, is_batch: bool) -> None:
        self._formula = Formula(metric)
        self._positions = positions
        self._is_batch = is_batch

        self._negative_counts = None
        if layout.names is None:  # Only a list can be in the other Keras's order.
            self._negative_counts = negative_counts(metric)

        largest_row = max((spec.shape.num_elements() or 1 for spec in layout.specs), default=1)
        self._chunk_rows = rows_per_chunk(largest_row)

        self._input_specs = list(layout.specs)
        if is_batch:
            self._input_specs = [tf.TensorSpec([None, *spec.shape], spec.dtype) for spec in layout.specs]

    def __call__(self, tensors: list[tf.Tensor]) -> Nest:
        if not tf.executing_eagerly():
            return self._add_to_graph(*tensors)
        if self._is_batch and len(tensors[0]) > self._chunk_rows:
            trace = self._chunked_trace
        else:
            trace = self._trace
        return call_flat(trace, tensors, trace.captured_inputs)

    @functools.cached_property
    def _trace(self) -> Trace:
        return self._traced(self._add_to_graph)

    @functools.cached_property
    def _chunked_trace(self) -> Trace:
        return self._traced(self._add_to_graph_in_chunks)

    def _traced(self, function: Callable[..., Nest]) -> Trace:
        with BUILD_LOCK:
            return tf.function(function, autograph=False).get_concrete_function(*self._input_specs)

    def _add_to_graph(self, *tensors: tf.Tensor) -> Nest:
        state = self._checked_state(tensors)
        if self._is_batch:
            return self._finalize_rows(state)
        return self._formula(state)

    def _add_to_graph_in_chunks(self, *tensors: tf.Tensor) -> Nest:
        state = self._checked_state(tensors)
        return map_chunks(self._finalize_rows, state, self._chunk_rows, self._formula.output_specs)

    def _checked_state(self, tensors: Sequence[tf.Tensor]) -> list[tf.Tensor]:
        """Return the tensors in the order of the variables, to be read only once every check has passed."""
        ordered = [tensors[position] for position in self._positions]
        state = self._formula.conform(ordered, batch_rank=int(self._is_batch))
        with tf.control_dependencies(self._checks(state)):
            return [tf.identity(tensor) for tensor in state]

    def _finalize_rows(self, state: list[tf.Tensor]) -> Nest:
        if self._formula.can_vectorize:
            return tf.vectorized_map(self._formula, state, warn=False)
        finalize_row = not_converted(lambda row: self._formula(row))
        return tf.map_fn(finalize_row, state, fn_output_signature=self._formula.output_specs)

    def _checks(self, state: list[tf.Tensor]) -> list[tf.Operation]:
        """Return the assertions about `state` that can be decided only when it runs."""
        checks = []
        if self._negative_counts:
            checks.append(assert_not_swapped(state, self._negative_counts, threshold_axis=int(self._is_batch)))
        if self._is_batch and len(state) > 1:
            checks.append(_assert_same_length(state))
        return checks


def _assert_same_length(batch: list[tf.Tensor]) -> tf.Operation:
    lengths = tf.stack([tf.shape(tensor)[0] for tensor in batch])
    message = "The tensors of a batch differ in the length of their leading axis:"
    return tf.raw_ops.Assert(condition=tf.reduce_all(tf.equal(lengths, lengths[0])), data=[message, lengths])
