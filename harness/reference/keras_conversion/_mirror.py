"""The current v1 graph's own copy of each variable, table and constant that the twin's traces capture."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from harness.compat import keras_models
from harness.compat.functions import call_flat, eagerly
from harness.reference._unsupported import refuse
from harness.reference.keras_conversion._names import checkpoint_names
from harness.reference.keras_conversion._twin import Twin

_v1 = tf.compat.v1


class Mirror:
    """Variables start from `initial_values`, which are fed so that the weights stay out of the graph."""

    def __init__(self, twin: Twin, checkpoint_format: str) -> None:
        self._twin, self._format = twin, checkpoint_format
        self._copies: dict[int, tf.Tensor] = {}
        self._metrics: dict[tuple[str, int], tf.Tensor] = {}
        self.initial_values: dict[tf.Tensor, Any] = {}

    def call(self, step: Callable[..., Any], data: Any, metrics: str = "") -> Any:
        """Add one of the twin's steps to the graph. Calls that name the same `metrics` share their running sums."""
        trace = self._twin.trace(step, data)
        with _v1.name_scope(None):
            self._copy_variables(trace, metrics)
        captures = [self._metrics.get((metrics, id(c)), self._copies.get(id(c))) for c in trace.captured_inputs]
        captures = [
            self._copy(c) if copy is None else copy for c, copy in zip(trace.captured_inputs, captures, strict=True)
        ]
        return call_flat(trace, tf.nest.flatten(data, expand_composites=True), captures)

    def _copy_variables(self, trace: Any, metrics: str) -> None:
        model = self._twin.model
        with eagerly():
            names = checkpoint_names(model, self._format)
            sums = keras_models.metric_variables(model)
            others = [*trace.variables, *sums, *keras_models.optimizer_variables(model.optimizer)]
            step = keras_models.iteration_count(model.optimizer)
        # All of the model's, so that each mode has them all under the same names.
        captured = {id(capture) for capture in trace.captured_inputs}
        for variable in (*self._twin.variables(), *(each for each in (*others, step) if id(each.handle) in captured)):
            key = id(variable.handle)
            if key in self._copies or (metrics, key) in self._metrics:
                continue
            if variable is step:
                self._copies[key] = _v1.train.get_global_step().handle
            elif any(variable is each for each in sums):
                self._metrics[metrics, key] = self._local(variable)
            else:
                self._copies[key] = (
                    self._saved(variable, names[id(variable)]) if id(variable) in names else self._local(variable)
                )

    def _saved(self, variable: tf.Variable, name: str) -> tf.Tensor:
        value = _v1.placeholder(variable.dtype, variable.shape, "initial_value")
        self.initial_values[value] = self._twin.initial_value(variable)
        return _v1.Variable(value, trainable=variable.trainable, name=name, use_resource=True).handle

    def _local(self, variable: tf.Variable) -> tf.Tensor:
        value = self._twin.initial_value(variable)
        return _v1.Variable(
            value, trainable=False, collections=[_v1.GraphKeys.LOCAL_VARIABLES], name="local", use_resource=True
        ).handle

    def _copy(self, capture: tf.Tensor) -> tf.Tensor:
        self._copies[id(capture)] = (
            self._table(capture) if capture.dtype == tf.resource else tf.constant(capture.numpy())
        )
        return self._copies[id(capture)]

    def _table(self, handle: tf.Tensor) -> tf.Tensor:
        for table in keras_models.lookup_tables(self._twin.model):
            if table.resource_handle is handle:
                with eagerly():
                    keys, values = (each.numpy() for each in table.export())
                pairs = tf.lookup.KeyValueTensorInitializer(keys, values, table.key_dtype, table.value_dtype)
                # Each lookup brings its own default.
                return tf.lookup.StaticHashTable(pairs, tf.zeros([], table.value_dtype)).resource_handle
        return refuse(
            "A Keras model with a resource other than a variable or a layer's static table", "Move it to the input_fn."
        )
