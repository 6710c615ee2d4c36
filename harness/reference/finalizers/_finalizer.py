"""Finalizers, for one state and for a batch of them."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from harness.compat.functions import call_flat, eagerly, not_converted, shape_tuple
from harness.reference.finalizers._building import metric_for
from harness.reference.finalizers._formula import Formula
from harness.reference.finalizers._metrics import constructor_of
from harness.reference.finalizers._order import assert_not_swapped, negative_counts
from harness.reference.finalizers._state import Given, Layout, State

# Keras is not safe to build in from several threads at once.
_BUILDING = threading.RLock()
# A large batch goes in chunks, so that its intermediate values stay small and in the cache.
_CHUNK_ELEMENTS = 400_000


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

    by_shapes: dict[Any, _Prepared] = {}  # Quicker to look up than a Layout is to make.

    @not_converted
    def finalize(unfinalized_metric_values: State) -> Any:
        given = Given.of(unfinalized_metric_values)
        if is_batch or not tf.executing_eagerly():
            return prepared(Layout(given.specs(is_batch), given.names))(given.tensors)
        key = (given.names, *[(tensor.dtype, shape_tuple(tensor)) for tensor in given.tensors])
        if key not in by_shapes:
            by_shapes[key] = prepared(Layout(given.specs(is_batch), given.names))
        return by_shapes[key](given.tensors)

    return finalize


class _Prepared:
    """The finalizer for states of one layout."""

    def __init__(self, metric: Any, places: list[int], layout: Layout, is_batch: bool) -> None:
        self._formula = Formula(metric)
        self._negative_counts = negative_counts(metric) if layout.names is None else None
        self._places = places
        self._is_batch = is_batch
        self._chunk_rows = max(
            1, _CHUNK_ELEMENTS // max([1, *(spec.shape.num_elements() or 1 for spec in layout.specs)])
        )
        self._specs = [tf.TensorSpec([None, *s.shape], s.dtype) if is_batch else s for s in layout.specs]

    def __call__(self, tensors: list[tf.Tensor]) -> Any:
        if not tf.executing_eagerly():
            return self._add_to_graph(*tensors)
        if not self._is_batch or len(tensors[0]) <= self._chunk_rows:
            return call_flat(self._trace, tensors, self._trace.captured_inputs)
        starts = range(0, len(tensors[0]), self._chunk_rows)
        chunks = [self([_rows(tensor, start, self._chunk_rows) for tensor in tensors]) for start in starts]
        return tf.nest.map_structure(lambda *parts: tf.concat(parts, 0), *chunks)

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


def _rows(tensor: tf.Tensor, start: int, count: int) -> tf.Tensor:
    rest = len(tensor.shape) - 1
    return tf.slice(tensor, [start] + [0] * rest, [min(count, len(tensor) - start)] + [-1] * rest)
