"""The traces that a `tf.function` is saved with.

TensorFlow finds them by calling the function again on each signature, which is a third of the work of saving it. The
answer holds until the function is traced anew, so it is remembered.
"""

import weakref
from collections.abc import Hashable
from typing import NamedTuple

import tensorflow as tf
from tensorflow.python.eager.polymorphic_function import function_context

from harness.compat.functions import Function, Trace
from harness.compat.types import TfFunction


class _Listing(NamedTuple):
    """A function's traces, with all that decided them. It keeps none of them alive."""

    context: Hashable
    tracing_count: int
    traces: list[weakref.ref[Trace]]


_listings: weakref.WeakKeyDictionary[TfFunction, _Listing] = weakref.WeakKeyDictionary()


def traces_of(function: TfFunction) -> list[Trace]:
    """Return the traces of a `tf.function`, one for each signature, as they are while it is being saved."""
    if type(function) is not Function or not tf.executing_eagerly():
        return function._list_all_concrete_functions_for_serialization()

    context = function_context.make_function_context()
    listing = _listings.get(function)
    if listing and (listing.context, listing.tracing_count) == (context, function.experimental_get_tracing_count()):
        traces = [reference() for reference in listing.traces]
        if None not in traces:
            return traces

    traces = function._list_all_concrete_functions_for_serialization()
    if not any(trace.graph.deferred_external_captures for trace in traces):  # Those may change their types.
        references = [weakref.ref(trace) for trace in traces]
        _listings[function] = _Listing(context, function.experimental_get_tracing_count(), references)
    return traces
