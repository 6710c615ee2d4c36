"""The FunctionDefs of a model: one for each saved trace, and those that the traces call."""

import re
import warnings

import tensorflow as tf

from harness.compat import trackables
from harness.compat.functions import Trace, called_graphs, explicit_inputs
from harness.compat.types import Proto
from harness.reference.serialization._objects import Objects

# Above any number of TensorFlow's own, and within the 32 bits that its fingerprint parses.
_FIRST_NUMBER = 900_000_000


class FunctionLibrary:
    """The definitions of a model's functions.

    A trace that was made for this save is numbered by its position, so that a second save gives the same bytes.

    Attributes:
        functions: The FunctionDefs, by name.
    """

    def __init__(self, objects: Objects) -> None:
        self._names: dict[int, str] = {}
        self._traces: dict[str, Trace] = {}
        self.functions: dict[str, Proto] = {}
        for node in objects.nodes:
            for trace in node.traces:
                self._add(trace, renumber=node.has_fresh_traces)

        with_custom_gradients = []
        for name, function in self.functions.items():
            dropped = _drop_gradient_overrides(function)
            if any(override.startswith(b"CustomGradient") for override in dropped):
                with_custom_gradients.append(name)
        if with_custom_gradients:
            warnings.warn(
                f"The function {with_custom_gradients[0]} has a custom gradient, and is saved forward-only. Once "
                "loaded, its gradient is that of its ops. To train it on, write it with tf.saved_model.save.",
                stacklevel=3,
            )

    def name_of(self, trace: Trace) -> str:
        """Return the name under which `trace` is saved."""
        return self._names.get(id(trace)) or trace.name.decode()

    def graphs(self) -> dict[str, tf.Graph]:
        """Return the graph that each function was made from, by the function's name."""
        graphs: dict[str, tf.Graph] = {}
        for name, trace in self._traces.items():
            graphs |= {name: trace.graph, **called_graphs(trace.graph)}
        return graphs

    def _add(self, trace: Trace, renumber: bool) -> None:
        name = trace.name.decode()
        if renumber:
            name = re.sub(r"\d+$", str(_FIRST_NUMBER + len(self._names)), name)
        name = self._names.setdefault(id(trace), name)
        self._traces[name] = trace
        self.functions[name] = _definition(trace, name)
        for inner in trackables.inner_functions(trace):
            self.functions.setdefault(inner.signature.name, inner)


def _definition(trace: Trace, name: str) -> Proto:
    """Return a copy of the trace's FunctionDef under `name`, ready to be saved."""
    original = trace.function_def
    function = type(original)()
    function.CopyFrom(original)
    function.signature.name = name
    _drop_capture_names(function, trace)
    _record_shapes(function, trace)
    return function


def _drop_capture_names(function: Proto, trace: Trace) -> None:
    """Remove the names of the captured inputs, which are numbers that change with each trace."""
    for index in range(len(explicit_inputs(trace)), len(trace.inputs)):
        if index in function.arg_attr and "_user_specified_name" in function.arg_attr[index].attr:
            del function.arg_attr[index].attr["_user_specified_name"]


def _record_shapes(function: Proto, trace: Trace) -> None:
    """Add the shapes of the trace's tensors, which a loader cannot always work out again."""
    function.attr["_input_shapes"].Clear()
    function.attr["_input_shapes"].list.shape.extend(tensor.shape.as_proto() for tensor in trace.inputs)
    outputs = {op.name: op.outputs for op in trace.graph.get_operations()}
    for node in function.node_def:
        if outputs.get(node.name) and "_output_shapes" not in node.attr:
            node.attr["_output_shapes"].list.shape.extend(tensor.shape.as_proto() for tensor in outputs[node.name])


def _drop_gradient_overrides(function: Proto) -> list[bytes]:
    """Remove the gradient overrides, which name Python functions of this process, and return those names."""
    overrides = []
    for node in function.node_def:
        if "_gradient_op_type" in node.attr:
            overrides.append(node.attr["_gradient_op_type"].s)
            del node.attr["_gradient_op_type"]
    return overrides
