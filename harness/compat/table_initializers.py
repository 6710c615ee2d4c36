"""The function that fills a loaded table from its keys and values.

TensorFlow traces one for each table, which is much of the work of saving it. They differ only in what they capture,
and a saved function takes its captures as its last arguments. So one trace serves all tables of the same dtypes.
"""

import tensorflow as tf
from tensorflow.python.framework import ops

from harness.compat.functions import Trace
from harness.compat.types import Trackable

_PLAIN_TABLES = (tf.compat.v2.lookup.StaticHashTable, tf.compat.v1.lookup.StaticHashTable)


class BoundInitializer:
    """What a writer reads of a trace, for a function that captures one table's handle, keys and values."""

    def __init__(self, shared: Trace, captures: list[tf.Tensor]) -> None:
        self.name = f"__inference__initializer_{ops.uid()}".encode()
        self.captured_inputs = captures
        self.structured_input_signature: tuple[tuple[()], dict[str, tf.TensorSpec]] = ((), {})
        self.variables = ()
        self.function_def = shared.function_def
        self.graph = shared.graph
        self.inputs = shared.inputs
        self.outputs = shared.outputs
        self.structured_outputs = shared.structured_outputs


class TableInitializers:
    """A maker of the initializers of one model's tables."""

    def __init__(self) -> None:
        self._shared: dict[tuple[tf.DType, tf.DType], Trace] = {}

    def bound_to(self, resource: Trackable) -> BoundInitializer | None:
        """Return a table's initializer, or None if the resource may do more than import a vector of keys."""
        if type(resource) not in _PLAIN_TABLES or "_initialize" in vars(resource):
            return None
        source = resource._initializer
        if type(source) is not tf.lookup.KeyValueTensorInitializer or "initialize" in vars(source):
            return None
        keys, values = source._keys, source._values
        if not all(isinstance(each, ops.EagerTensor) and each.shape.rank == 1 for each in (keys, values)):
            return None
        dtypes = keys.dtype, values.dtype
        if dtypes not in self._shared:
            self._shared[dtypes] = _trace_import(*dtypes)
        return BoundInitializer(self._shared[dtypes], [resource.resource_handle, keys, values])


def _trace_import(key_dtype: tf.DType, value_dtype: tf.DType) -> Trace:
    def import_table(table: tf.Tensor, keys: tf.Tensor, values: tf.Tensor) -> int:
        tf.raw_ops.LookupTableImportV2(table_handle=table, keys=keys, values=values)
        return 1  # As TensorFlow's own does: a loader's call must have something to fetch.

    specs = tf.TensorSpec([], tf.resource), tf.TensorSpec([None], key_dtype), tf.TensorSpec([None], value_dtype)
    return tf.function(import_table, autograph=False).get_concrete_function(*specs)
