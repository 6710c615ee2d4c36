"""The current v1 graph's own copy of each variable, table and constant that the twin's traces capture."""

import tensorflow as tf

from harness.compat import keras_models
from harness.compat.functions import call_flat, eagerly
from harness.compat.types import Array, Nest
from harness.reference._unsupported import refuse
from harness.reference.keras_conversion._checkpoint_names import CheckpointFormat, checkpoint_names
from harness.reference.keras_conversion._twin import ConcreteFunction, Step, Twin

_v1 = tf.compat.v1


class Mirror:
    """Calls the twin's steps in one graph, on that graph's copies of what they capture.

    Attributes:
        initial_values: What to feed to the variables' initializers. Feeding keeps the weights out of the graph.
    """

    def __init__(self, twin: Twin, checkpoint_format: CheckpointFormat) -> None:
        self._twin = twin
        self._checkpoint_format = checkpoint_format
        # Both go by the id of the twin's captured tensor. A metric's variable has a copy for each set of metrics.
        self._copies: dict[int, tf.Tensor] = {}
        self._metric_copies: dict[tuple[str, int], tf.Tensor] = {}
        self.initial_values: dict[tf.Tensor, Array] = {}

    def call(self, step: Step, data: Nest, metric_set: str = "") -> Nest:
        """Add a step to the graph, and return its result. Calls that name the same `metric_set` share running sums."""
        trace = self._twin.trace(step, data)
        with _v1.name_scope(None):
            self._copy_variables(trace, metric_set)
        captures = [self._copy_of(capture, metric_set) for capture in trace.captured_inputs]
        return call_flat(trace, tf.nest.flatten(data, expand_composites=True), captures)

    def _copy_variables(self, trace: ConcreteFunction, metric_set: str) -> None:
        model = self._twin.model
        with eagerly():
            names = checkpoint_names(model, self._checkpoint_format)
            metric_variables = keras_models.metric_variables(model)
            candidates = [*trace.variables, *metric_variables, *keras_models.optimizer_variables(model.optimizer)]
            iterations = keras_models.iteration_count(model.optimizer)
        captured_ids = {id(capture) for capture in trace.captured_inputs}
        captured = [variable for variable in (*candidates, iterations) if id(variable.handle) in captured_ids]
        metric_ids = {id(variable) for variable in metric_variables}

        # All of the model's are copied, so that each mode has them all under the same names.
        for variable in (*self._twin.variables(), *captured):
            key = id(variable.handle)
            if key in self._copies or (metric_set, key) in self._metric_copies:
                continue
            if variable is iterations:
                self._copies[key] = _v1.train.get_global_step().handle
            elif id(variable) in metric_ids:
                self._metric_copies[metric_set, key] = self._local_variable(variable)
            elif id(variable) in names:
                self._copies[key] = self._saved_variable(variable, names[id(variable)])
            else:
                self._copies[key] = self._local_variable(variable)

    def _copy_of(self, capture: tf.Tensor, metric_set: str) -> tf.Tensor:
        """Return what stands for a captured tensor. The variables have been copied, and the rest is copied now."""
        key = id(capture)
        if (metric_set, key) in self._metric_copies:
            return self._metric_copies[metric_set, key]
        if key not in self._copies:
            if capture.dtype == tf.resource:
                self._copies[key] = self._table(capture)
            else:
                self._copies[key] = tf.constant(capture.numpy())
        return self._copies[key]

    def _saved_variable(self, variable: tf.Variable, name: str) -> tf.Tensor:
        """Return the handle of a copy that goes into checkpoints."""
        placeholder = _v1.placeholder(variable.dtype, variable.shape, "initial_value")
        self.initial_values[placeholder] = self._twin.initial_value(variable)
        return _v1.Variable(placeholder, trainable=variable.trainable, name=name, use_resource=True).handle

    def _local_variable(self, variable: tf.Variable) -> tf.Tensor:
        """Return the handle of a copy that starts afresh in each session."""
        value = self._twin.initial_value(variable)
        collections = [_v1.GraphKeys.LOCAL_VARIABLES]
        return _v1.Variable(value, trainable=False, collections=collections, name="local", use_resource=True).handle

    def _table(self, handle: tf.Tensor) -> tf.Tensor:
        """Return the handle of a copy of a layer's lookup table."""
        for table in keras_models.lookup_tables(self._twin.model):
            if table.resource_handle is handle:
                with eagerly():
                    keys, values = (tensor.numpy() for tensor in table.export())
                pairs = tf.lookup.KeyValueTensorInitializer(keys, values, table.key_dtype, table.value_dtype)
                # Each lookup brings its own default.
                return tf.lookup.StaticHashTable(pairs, tf.zeros([], table.value_dtype)).resource_handle
        return refuse(
            "A Keras model with a resource other than a variable or a layer's static table", "Move it to the input_fn."
        )
