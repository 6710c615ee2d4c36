"""The FunctionDefs of a model: one for each saved trace, and those that the traces call."""

import functools

import tensorflow as tf

from harness.compat import trackables
from harness.compat.functions import Dimensions, Trace, called_graphs, dimensions, shape_proto
from harness.compat.types import Proto
from harness.reference.serialization._objects import Objects


class FunctionLibrary:
    """The definitions of a model's functions.

    Attributes:
        functions: The FunctionDefs, by name.
        gradient_names: The name of its gradient's function, for each function of TF 1 that was defined with one.
    """

    def __init__(self, objects: Objects) -> None:
        self._names: dict[int, str] = {}
        self._traces: dict[str, Trace] = {}
        self.functions: dict[str, Proto] = {}
        self.gradient_names: dict[str, str] = {}
        for node in objects.nodes:
            for trace in node.traces:
                self.add(trace)
        for signature in objects.signatures.values():
            attributes = self.functions[self.name_of(signature.trace)].attr
            for name, value in signature.attributes.items():
                attributes[name].CopyFrom(value)

    def add(self, trace: Trace) -> list[Proto]:
        """Add a trace and the functions that it calls, and return the definitions that are new."""
        if id(trace) in self._names:
            return []
        name = trace.name.decode()
        self._names[id(trace)] = name
        self._traces[name] = trace
        added = {name: _definition(trace)}
        called = trackables.inner_library(trace)
        self.gradient_names |= {pair.function_name: pair.gradient_func for pair in called.gradient}
        for inner in called.function:
            if inner.signature.name not in self.functions:
                added[inner.signature.name] = inner
        self.functions |= added
        return list(added.values())

    def name_of(self, trace: Trace) -> str:
        """Return the name under which `trace` is saved."""
        return self._names.get(id(trace)) or trace.name.decode()

    def graphs(self) -> dict[str, tf.Graph]:
        """Return the graph that each function was made from, by the function's name."""
        graphs: dict[str, tf.Graph] = {}
        for name, trace in self._traces.items():
            graphs |= {name: trace.graph, **called_graphs(trace.graph)}
        return graphs


def _definition(trace: Trace) -> Proto:
    """Return a copy of the trace's FunctionDef, ready to be saved."""
    original = trace.function_def
    function = type(original)()
    function.CopyFrom(original)
    function.signature.name = trace.name  # Tables' initializers share a definition.
    _record_shapes(function, trace)
    return function


def _record_shapes(function: Proto, trace: Trace) -> None:
    """Add the shapes of the trace's tensors, which a loader cannot always work out again."""
    function.attr["_input_shapes"].CopyFrom(_shapes_of(trace.inputs))
    outputs = {op.name: op.outputs for op in trace.graph.get_operations()}
    for node in function.node_def:
        tensors = outputs.get(node.name)
        if tensors and "_output_shapes" not in node.attr:
            node.attr["_output_shapes"].CopyFrom(_shapes_of(tensors))


def _shapes_of(tensors: list[tf.Tensor]) -> Proto:
    return _shapes_attribute(tuple([dimensions(tensor.shape) for tensor in tensors]))


@functools.lru_cache(maxsize=1024)
def _shapes_attribute(shapes: tuple[Dimensions, ...]) -> Proto:
    """Return an AttrValue, to be copied and never changed. A model has many tensors, and few shapes."""
    return tf.compat.v1.AttrValue(list={"shape": [shape_proto(shape) for shape in shapes]})
