"""The current v1 graph's own copy of each variable, table and constant that the traced model's traces capture."""

from collections import defaultdict
from collections.abc import Mapping
from types import MappingProxyType
from typing import TypeAlias

import tensorflow as tf

from harness.compat.functions import call_flat, captured_variables, eagerly
from harness.compat.types import Array, Nest
from harness.reference.keras_conversion._checkpoint_names import (
    STEP_NAMES,
    CheckpointFormat,
    checkpoint_names,
    valid_op_name,
)
from harness.reference.keras_conversion._saver import SavedVariable
from harness.reference.keras_conversion._tables import copy_of_table
from harness.reference.keras_conversion._traced_model import ConcreteFunction, Step, TracedModel

_v1 = tf.compat.v1
_StandIns: TypeAlias = Mapping[int, tf.Tensor]
_NO_STAND_INS: _StandIns = MappingProxyType({})
_SUMMED_OVER_REPLICAS = {
    "synchronization": tf.VariableSynchronization.ON_READ,
    "aggregation": tf.VariableAggregation.SUM,
}


class GraphModel:
    """Calls the traced model's steps in one graph, on that graph's copies of what they capture.

    Attributes:
        traced: The model whose steps are called.
        initial_values: What to feed to the variables' initializers. Feeding keeps the weights out of the graph.
        saved: The copies that go into checkpoints, by the id of the traced model's handle.
    """

    def __init__(self, traced: TracedModel, checkpoint_format: CheckpointFormat) -> None:
        self.traced = traced
        self._checkpoint_format = checkpoint_format
        # All are keyed by the id of the captured tensor. A metric's variable has a copy for each set of metrics.
        self._copies: dict[int, tf.Variable] = {}
        self._metric_copies: dict[str, dict[int, tf.Variable]] = defaultdict(dict)
        self._tables_and_constants: dict[int, tf.Tensor] = {}
        self.initial_values: dict[tf.Tensor, Array] = {}
        self.saved: dict[int, SavedVariable] = {}
        global_step = _v1.train.get_or_create_global_step()
        for counter in traced.step_counters():
            self._copies[id(counter.handle)] = global_step
            self.saved[id(counter.handle)] = SavedVariable(global_step, list(STEP_NAMES))

    def call(self, step: Step, data: Nest, metric_set: str = "", stand_ins: _StandIns = _NO_STAND_INS) -> Nest:
        """Add a step to the graph, and return its result.

        Args:
            step, data: What to call, and on what.
            metric_set: Calls that give the same name share running sums.
            stand_ins: Handles to use in the place of the copies, by the id of the traced model's handle.
        """
        trace = self.traced.trace(step, data)
        copies = self.copy_variables(trace, metric_set, stand_ins)
        captures = []
        for capture in trace.captured_inputs:
            if id(capture) in stand_ins:
                captures.append(stand_ins[id(capture)])
            elif id(capture) in copies:
                captures.append(copies[id(capture)].handle)  # Under a strategy, that of the current replica.
            else:
                captures.append(self._table_or_constant(capture))
        return call_flat(trace, tf.nest.flatten(data, expand_composites=True), captures)

    def metric_copies(self, metric_set: str) -> dict[int, tf.Variable]:
        """Return the variables of a set of metrics, by the id of the traced model's handle."""
        return self._metric_copies[metric_set]

    def copy_variables(
        self, trace: ConcreteFunction, metric_set: str = "", stand_ins: _StandIns = _NO_STAND_INS
    ) -> dict[int, tf.Variable]:
        """Copy the variables that a trace needs, and return all the copies, by the id of the traced model's handle."""
        with _v1.name_scope(None):
            self._copy_missing_variables(trace, self._metric_copies[metric_set], stand_ins)
        return self._copies | self._metric_copies[metric_set]

    def _copy_missing_variables(
        self, trace: ConcreteFunction, metric_copies: dict[int, tf.Variable], stand_ins: _StandIns
    ) -> None:
        metric_variables = self.traced.metric_variables()
        with eagerly():
            optimizer_variables = self.traced.optimizer_variables()
            weight_ids = {id(weight.handle) for weight in self.traced.weights()}
        captured_ids = {id(capture) for capture in trace.captured_inputs}
        metric_ids = {id(variable.handle) for variable in metric_variables}
        slot_ids = {id(variable.handle) for variable in optimizer_variables if variable.shape.rank}

        # All of the model's are copied, so that each mode has them all under the same names.
        variables = self.traced.variables()
        variables.extend(captured_variables(trace))
        variables.extend(variable for variable in metric_variables if id(variable.handle) in captured_ids)
        if any(id(variable.handle) in captured_ids for variable in optimizer_variables):
            variables.extend(optimizer_variables)
        uncopied = {id(variable.handle): variable for variable in variables if id(variable.handle) not in self._copies}
        names = {}
        if uncopied.keys() - metric_ids:
            with eagerly():
                names = checkpoint_names(self.traced.model, self._checkpoint_format)

        for key, variable in uncopied.items():
            if key in metric_ids:
                if key not in metric_copies and key not in stand_ins:
                    metric_copies[key] = self._local_variable(variable, **_SUMMED_OVER_REPLICAS)
            elif key in names:
                is_learned = key in weight_ids or key in slot_ids
                self.saved[key] = self._saved_variable(variable, names[key], is_learned)
                self._copies[key] = self.saved[key].variable
            else:
                self._copies[key] = self._local_variable(variable)

    def _table_or_constant(self, capture: tf.Tensor) -> tf.Tensor:
        """Return the copy of a captured tensor that is no variable's handle."""
        key = id(capture)
        if key not in self._tables_and_constants:
            if capture.dtype == tf.resource:
                self._tables_and_constants[key] = copy_of_table(self.traced.model, capture)
            else:
                self._tables_and_constants[key] = tf.constant(capture.numpy())
        return self._tables_and_constants[key]

    def _saved_variable(self, variable: tf.Variable, names: list[str], is_learned: bool) -> SavedVariable:
        """Return a copy that goes into checkpoints. They may lack what is not learned, such as a setting or a seed."""
        placeholder = _v1.placeholder(variable.dtype, variable.shape, "initial_value")
        value = self.traced.initial_value(variable)
        self.initial_values[placeholder] = value
        copy = _v1.Variable(placeholder, trainable=variable.trainable, name=valid_op_name(names[0]), use_resource=True)
        if is_learned:
            return SavedVariable(copy, names)
        return SavedVariable(copy, names, fallback=value)

    def _local_variable(self, variable: tf.Variable, **options: object) -> tf.Variable:
        """Return a copy that starts afresh in each session."""
        value = self.traced.initial_value(variable)
        collections = [_v1.GraphKeys.LOCAL_VARIABLES]
        return _v1.Variable(value, trainable=False, collections=collections, name="local", use_resource=True, **options)
