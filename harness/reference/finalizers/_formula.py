"""A metric's `result()` as a function of values, which shares nothing between calls.

`result()` is traced once. Each use copies that graph, with the given values in the place of the variables.
"""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from harness.compat.functions import variable_for_one_call
from harness.compat.keras import backend_variable


class Formula:
    def __init__(self, metric: Any) -> None:
        trace = tf.function(lambda: tf.nest.map_structure(tf.convert_to_tensor, metric.result())).get_concrete_function()
        variables = [backend_variable(variable) for variable in metric.variables]
        places = {id(variable.handle): place for place, variable in enumerate(variables)}
        self._metric = metric  # Keeps alive the tables that the trace may use.
        self._specs = [tf.TensorSpec(variable.shape, variable.dtype) for variable in variables]
        self._outputs = trace.structured_outputs
        self.output_specs = tf.nest.map_structure(lambda each: tf.TensorSpec(each.shape, each.dtype), self._outputs)
        self._graph = trace.graph.as_graph_def()
        self._values: dict[str, int] = {}
        self._handles: dict[str, int] = {}
        self._constants: dict[str, Any] = {}
        for outside, inside in trace.graph.captures:
            if id(outside) not in places:
                self._constants[inside.op.name] = _constant(outside, trace, metric)
            elif all(op.type == "ReadVariableOp" for op in inside.consumers()):
                self._values[inside.op.name] = places[id(outside)]
            else:  # It is written to, or read inside a branch or a loop.
                self._handles[inside.op.name] = places[id(outside)]
        self.can_vectorize = not self._handles and all(map(_has_fixed_shapes, trace.graph.get_operations()))
        self._remove_reads()

    def _remove_reads(self) -> None:
        for node in self._graph.node:
            if node.op == "ReadVariableOp" and node.input[0] in self._values:
                node.op = "Identity"
                node.attr["T"].type = node.attr["dtype"].type
                del node.attr["dtype"]
        captured = {*self._values, *self._handles, *self._constants}
        kept = [node for node in self._graph.node if node.name not in captured]
        self._graph = tf.compat.v1.GraphDef(node=kept, library=self._graph.library, versions=self._graph.versions)

    def __call__(self, state: Sequence[tf.Tensor]) -> Any:
        """Add the result for `state` to the current graph."""
        values = [tf.ensure_shape(tf.cast(value, s.dtype), s.shape) for value, s in zip(state, self._specs, strict=True)]
        inputs = {name: values[place] for name, place in self._values.items()}
        inputs |= {name: variable_for_one_call(values[place]) for name, place in self._handles.items()}
        inputs |= {name: tf.identity(value) for name, value in self._constants.items()}
        traced = tf.nest.flatten(self._outputs)
        outputs = tf.graph_util.import_graph_def(
            self._graph, {f"{name}:0": value for name, value in inputs.items()}, [each.name for each in traced], "result"
        )
        for output, model in zip(outputs, traced, strict=True):
            output.set_shape(model.shape)
        return tf.nest.pack_sequence_as(self._outputs, outputs)


def _constant(capture: tf.Tensor, trace: Any, metric: Any) -> Any:
    name = type(metric).__name__
    if strays := [variable.name for variable in trace.variables if variable.handle is capture]:
        raise ValueError(
            f"{name}.result() reads {strays[0]}, which is not among the metric's variables, so no state holds it. "
            "Make it with add_weight."
        )
    value = capture if capture.dtype == tf.resource and tf.executing_eagerly() else tf.get_static_value(capture)
    if value is None:
        raise ValueError(f"{name}.result() uses a tensor made outside it in a v1 graph. Make it inside result().")
    return value


def _has_fixed_shapes(op: tf.Operation) -> bool:
    """Only such ops can run on many states at once: `tf.where`, for one, gives each state a length of its own."""
    has_body = any(attribute.HasField("func") or attribute.list.func for attribute in op.node_def.attr.values())
    return not has_body and all(output.shape.is_fully_defined() for output in op.outputs)
