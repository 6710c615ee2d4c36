"""The current v1 graph's own copy of each variable, table and constant that the twin's traces capture."""

import tensorflow as tf

from harness.compat import keras_models
from harness.compat.functions import call_flat, eagerly
from harness.compat.types import Array, Nest
from harness.reference.keras_conversion._checkpoint_names import (
    STEP_NAMES,
    CheckpointFormat,
    checkpoint_names,
    valid_op_name,
)
from harness.reference.keras_conversion._saver import SavedVariable
from harness.reference.keras_conversion._tables import copy_of_table
from harness.reference.keras_conversion._twin import ConcreteFunction, Step, Twin

_v1 = tf.compat.v1


class Mirror:
    """Calls the twin's steps in one graph, on that graph's copies of what they capture.

    Attributes:
        initial_values: What to feed to the variables' initializers. Feeding keeps the weights out of the graph.
        saved: The copies that go into checkpoints, by the id of the twin's handle.
    """

    def __init__(self, twin: Twin, checkpoint_format: CheckpointFormat) -> None:
        self._twin = twin
        self._checkpoint_format = checkpoint_format
        # Both go by the id of the twin's captured tensor. A metric's variable has a copy for each set of metrics.
        self._copies: dict[int, tf.Tensor] = {}
        self._metric_copies: dict[tuple[str, int], tf.Tensor] = {}
        self.initial_values: dict[tf.Tensor, Array] = {}
        self.saved: dict[int, SavedVariable] = {}
        global_step = _v1.train.get_or_create_global_step()
        for counter in twin.step_counters():
            self._copies[id(counter.handle)] = global_step.handle
            self.saved[id(counter.handle)] = SavedVariable(global_step, list(STEP_NAMES))

    def call(self, step: Step, data: Nest, metric_set: str = "") -> Nest:
        """Add a step to the graph, and return its result. Calls that name the same `metric_set` share running sums."""
        trace = self._twin.trace(step, data)
        with _v1.name_scope(None):
            self._copy_variables(trace, metric_set)
        captures = [self._copy_of(capture, metric_set) for capture in trace.captured_inputs]
        return call_flat(trace, tf.nest.flatten(data, expand_composites=True), captures)

    def _copy_variables(self, trace: ConcreteFunction, metric_set: str) -> None:
        with eagerly():
            metric_variables = keras_models.metric_variables(self._twin.model)
            optimizer_variables = self._twin.optimizer_variables()
            weight_ids = {id(weight.handle) for weight in self._twin.weights()}
        captured_ids = {id(capture) for capture in trace.captured_inputs}
        metric_ids = {id(variable.handle) for variable in metric_variables}
        slot_ids = {id(variable.handle) for variable in optimizer_variables if variable.shape.rank}

        # All of the model's are copied, so that each mode has them all under the same names.
        variables = self._twin.variables()
        variables.extend(
            variable for variable in (*trace.variables, *metric_variables) if id(variable.handle) in captured_ids
        )
        if any(id(variable.handle) in captured_ids for variable in optimizer_variables):
            variables.extend(optimizer_variables)
        uncopied = {id(variable.handle): variable for variable in variables if id(variable.handle) not in self._copies}
        names = {}
        if uncopied.keys() - metric_ids:
            with eagerly():
                names = checkpoint_names(self._twin.model, self._checkpoint_format)

        for key, variable in uncopied.items():
            if key in metric_ids:
                if (metric_set, key) not in self._metric_copies:
                    self._metric_copies[metric_set, key] = self._local_variable(variable)
            elif key in names:
                is_learned = key in weight_ids or key in slot_ids
                self.saved[key] = self._saved_variable(variable, names[key], is_learned)
                self._copies[key] = self.saved[key].variable.handle
            else:
                self._copies[key] = self._local_variable(variable)

    def _copy_of(self, capture: tf.Tensor, metric_set: str) -> tf.Tensor:
        """Return what stands for a captured tensor. The variables have been copied, and the rest is copied now."""
        key = id(capture)
        if (metric_set, key) in self._metric_copies:
            return self._metric_copies[metric_set, key]
        if key not in self._copies:
            if capture.dtype == tf.resource:
                self._copies[key] = copy_of_table(self._twin.model, capture)
            else:
                self._copies[key] = tf.constant(capture.numpy())
        return self._copies[key]

    def _saved_variable(self, variable: tf.Variable, names: list[str], is_learned: bool) -> SavedVariable:
        """Return a copy that goes into checkpoints. They may lack what is not learned, such as a setting or a seed."""
        placeholder = _v1.placeholder(variable.dtype, variable.shape, "initial_value")
        value = self._twin.initial_value(variable)
        self.initial_values[placeholder] = value
        copy = _v1.Variable(placeholder, trainable=variable.trainable, name=valid_op_name(names[0]), use_resource=True)
        if is_learned:
            return SavedVariable(copy, names)
        return SavedVariable(copy, names, fallback=value)

    def _local_variable(self, variable: tf.Variable) -> tf.Tensor:
        """Return the handle of a copy that starts afresh in each session."""
        value = self._twin.initial_value(variable)
        collections = [_v1.GraphKeys.LOCAL_VARIABLES]
        return _v1.Variable(value, trainable=False, collections=collections, name="local", use_resource=True).handle
