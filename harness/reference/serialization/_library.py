"""The function library."""

import re
import warnings
from typing import Any

from harness.compat import trackables
from harness.reference.serialization._objects import Objects

# Above any number of TensorFlow's own, and within the 32 bits that its fingerprint parses.
_FIRST_NUMBER = 900_000_000


class Library:
    """A trace that was made for this save is numbered by its place, so that a second save gives the same bytes."""

    def __init__(self, objects: Objects) -> None:
        self._names: dict[int, str] = {}
        self.functions: dict[str, Any] = {}
        for node in objects.nodes:
            for trace in node.traces:
                name = trace.name.decode()
                name = re.sub(r"\d+$", str(_FIRST_NUMBER + len(self._names)), name) if node.is_fresh else name
                self._names.setdefault(id(trace), name)
                self.functions[self.name_of(trace)] = _definition(trace, self.name_of(trace))
                for inner in trackables.inner_functions(trace):
                    self.functions.setdefault(inner.signature.name, inner)
        if with_custom := [name for name, function in self.functions.items() if _drop_gradient_overrides(function)]:
            warnings.warn(
                f"The function {with_custom[0]} has a custom gradient, and is saved forward-only. Once loaded, "
                "its gradient is that of its ops. To train it on, write it with tf.saved_model.save.",
                stacklevel=3,
            )

    def name_of(self, trace: Any) -> str:
        return self._names[id(trace)]


def _definition(trace: Any, name: str) -> Any:
    """With the shapes of its tensors, which a loader cannot always work out again."""
    original = trace.function_def
    function = type(original)()
    function.CopyFrom(original)
    function.signature.name = name
    for place in range(len(trace.inputs) - len(trace.captured_inputs), len(trace.inputs)):
        if place in function.arg_attr and "_user_specified_name" in function.arg_attr[place].attr:
            del function.arg_attr[place].attr["_user_specified_name"]  # A number that changes with each trace.
    function.attr["_input_shapes"].Clear()
    function.attr["_input_shapes"].list.shape.extend(tensor.shape.as_proto() for tensor in trace.inputs)
    outputs = {op.name: op.outputs for op in trace.graph.get_operations()}
    for node in function.node_def:
        if outputs.get(node.name) and "_output_shapes" not in node.attr:
            node.attr["_output_shapes"].list.shape.extend(tensor.shape.as_proto() for tensor in outputs[node.name])
    return function


def _drop_gradient_overrides(function: Any) -> bool:
    """They name Python functions of this process. Whether one was the user's."""
    nodes = [node for node in function.node_def if "_gradient_op_type" in node.attr]
    is_custom = any(node.attr["_gradient_op_type"].s.startswith(b"CustomGradient") for node in nodes)
    for node in nodes:
        del node.attr["_gradient_op_type"]
    return is_custom
