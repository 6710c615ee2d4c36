"""Fresh reads in the place of cached ones.

A variable with a `caching_device` is captured as the value that it once had, which would be saved as a constant.
"""

import tensorflow as tf

from harness.compat.functions import Trace, cached_variable, call_flat, trace_in_place_of
from harness.compat.types import Nest


def wrap_cached_variables(concrete_function: Trace) -> Trace:
    """Return a trace that is called as this one is, and reads each of its variables afresh.

    Args:
        concrete_function: The trace. If it captured no cached read, it is returned as it is.
    """
    captures = [(capture, cached_variable(capture)) for capture in concrete_function.captured_inputs]
    if all(variable is None for _, variable in captures):
        return concrete_function

    def with_fresh_reads(*inputs: tf.Tensor) -> Nest:
        fresh = [_fresh_read(capture, variable) for capture, variable in captures]
        return call_flat(concrete_function, inputs, fresh)

    return trace_in_place_of(concrete_function, with_fresh_reads, f"{concrete_function.graph.name}_no_cache")


def _fresh_read(capture: tf.Tensor, variable: tf.Variable | None) -> tf.Tensor:
    if variable is None:
        return capture
    return tf.raw_ops.ReadVariableOp(resource=variable.handle, dtype=variable.dtype)
