"""Finalizers, for one state and for a batch of them."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from harness.compat.functions import call_flat, eagerly, not_converted
from harness.reference.finalizers._building import metric_for
from harness.reference.finalizers._formula import Formula
from harness.reference.finalizers._metrics import constructor_of
from harness.reference.finalizers._order import assert_not_swapped, negative_counts
from harness.reference.finalizers._state import Given, Layout, State

# Keras is not safe to build in from several threads at once.
_BUILDING = threading.RLock()


@not_converted
def create_keras_metric_finalizer(metric: Any) -> Callable[[State], Any]:
    """A function from the values of `metric`'s variables to its result.

    `metric` is a Keras metric or a constructor with no arguments. The values come as a list in the order of
    `metric.variables`, or as a dict by name like that of `metric_state`.
    """
    return _finalizer(metric, is_batch=False)


@not_converted
def create_batch_finalizer(metric: Any) -> Callable[[State], Any]:
    """A finalizer for N states at once. Each value, and each result, has a leading axis of N."""
    return _finalizer(metric, is_batch=True)


def _finalizer(metric: Any, is_batch: bool) -> Callable[[State], Any]:
    construct = constructor_of(metric)
    with _BUILDING, eagerly():
        construct()  # A bad constructor fails now, and not at the first call.

    @functools.cache
    def prepared(layout: Layout) -> _Prepared:
        with _BUILDING, eagerly():
            built, places = metric_for(layout, construct)
            return _Prepared(built, places, layout, is_batch)

    @not_converted
    def finalize(unfinalized_metric_values: State) -> Any:
        given = Given.of(unfinalized_metric_values)
        return prepared(Layout(given.specs(is_batch), given.names))(given.tensors)

    return finalize


class _Prepared:
    """The finalizer for states of one layout."""

    def __init__(self, metric: Any, places: list[int], layout: Layout, is_batch: bool) -> None:
        self._formula = Formula(metric)
        self._negative_counts = negative_counts(metric) if layout.names is None else None
        self._places = places
        self._is_batch = is_batch
        self._specs = [tf.TensorSpec([None, *s.shape], s.dtype) if is_batch else s for s in layout.specs]

    def __call__(self, tensors: list[tf.Tensor]) -> Any:
        if tf.executing_eagerly():
            return call_flat(self._trace, tensors, self._trace.captured_inputs)
        return self._add_to_graph(*tensors)

    @functools.cached_property
    def _trace(self) -> Any:
        with _BUILDING:
            return tf.function(self._add_to_graph, autograph=False).get_concrete_function(*self._specs)

    def _add_to_graph(self, *tensors: tf.Tensor) -> Any:
        state = self._formula.fitted([tensors[place] for place in self._places], [None] * self._is_batch)
        with tf.control_dependencies(self._checks(state)):
            state = [tf.identity(tensor) for tensor in state]
        if not self._is_batch:
            return self._formula(state)
        if self._formula.can_vectorize:
            return tf.vectorized_map(self._formula, state, warn=False)
        return tf.map_fn(
            not_converted(lambda one: self._formula(one)), state, fn_output_signature=self._formula.output_specs
        )

    def _checks(self, state: list[tf.Tensor]) -> list[tf.Operation]:
        checks = []
        if self._negative_counts:
            checks.append(assert_not_swapped(state, self._negative_counts, threshold_axis=int(self._is_batch)))
        if self._is_batch and len(state) > 1:
            lengths = tf.stack([tf.shape(tensor)[0] for tensor in state])
            message = "The tensors of a batch differ in the length of their leading axis:"
            checks.append(
                tf.raw_ops.Assert(condition=tf.reduce_all(tf.equal(lengths, lengths[0])), data=[message, lengths])
            )
        return checks
