"""A variable with a `caching_device` is captured as the value that it once had, which would be saved as a constant."""

from typing import Any

import tensorflow as tf

from harness.compat.functions import cached_variable, call_flat, trace_in_place_of


def wrap_cached_variables(concrete_function: Any) -> Any:
    """A function like this one that reads its variables afresh; the same object if it does so already."""
    captures = [(capture, cached_variable(capture)) for capture in concrete_function.captured_inputs]
    if all(variable is None for _, variable in captures):
        return concrete_function

    def with_fresh_reads(*inputs: tf.Tensor) -> Any:
        fresh = [
            capture if variable is None else tf.raw_ops.ReadVariableOp(resource=variable.handle, dtype=variable.dtype)
            for capture, variable in captures
        ]
        return call_flat(concrete_function, inputs, fresh)

    return trace_in_place_of(concrete_function, with_fresh_reads, f"{concrete_function.graph.name}_no_cache")
