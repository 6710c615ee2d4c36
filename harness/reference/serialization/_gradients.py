"""Custom gradients. Each is a Python function of this process, so it is traced, and saved as one more function."""

from collections.abc import Iterator

import tensorflow as tf

from harness.compat.functions import Trace, registered_gradient
from harness.compat.types import Proto
from harness.reference._nodes import Nodes
from harness.reference.serialization._errors import UntrackedResourceError
from harness.reference.serialization._function_library import FunctionLibrary
from harness.reference.serialization._functions import NodeIds, serialize_concrete_function

_GRADIENT_NAME = "_gradient_op_type"
_REMEDY = "To save the model without its custom gradients, pass SaveOptions(experimental_custom_gradients=False)."


def add_custom_gradients(meta_graph: Proto, node_ids: NodeIds, library: FunctionLibrary) -> None:
    """Add the custom gradients of the library's functions to a meta graph that has those, and its object graph.

    Raises:
        ValueError: A gradient cannot be traced, or uses a tensor that is not part of the model.
    """
    users = [name for name, function in library.functions.items() if _has_custom_gradient(function)]
    if not users:
        return
    graphs = library.graphs()
    captures = _GradientCaptures(meta_graph, node_ids, library)
    saved_library = meta_graph.graph_def.library
    seen = set()
    for user in users:
        if user not in graphs:
            raise ValueError(f"The function {user} has a custom gradient, and no graph to trace it in. {_REMEDY}")
        for gradient_name, op in _ops_with_custom_gradients(graphs[user]):
            if gradient_name in seen:
                continue
            seen.add(gradient_name)
            if trace := _trace_gradient(gradient_name, op):
                saved_library.function.extend(library.add(trace))
                name = library.name_of(trace)
                saved_library.registered_gradients.add(gradient_func=name, registered_op_type=gradient_name)
                meta_graph.object_graph_def.concrete_functions[name].CopyFrom(
                    serialize_concrete_function(trace, captures)
                )


class _GradientCaptures:
    """The node of each tensor that a gradient captured. One that the object graph lacks is added when asked for."""

    def __init__(self, meta_graph: Proto, node_ids: NodeIds, library: FunctionLibrary) -> None:
        self._meta_graph = meta_graph
        self._node_ids = node_ids
        self._functions = library.functions
        self._function_names = {graph: name for name, graph in reversed(library.graphs().items())}

    def __getitem__(self, capture: tf.Tensor) -> int:
        tensor = _outermost(capture)
        try:
            return self._node_ids[tensor]
        except KeyError:
            nodes = self._meta_graph.object_graph_def.nodes
        node_id = len(nodes)
        if hasattr(tensor, "numpy") and tensor.dtype not in (tf.resource, tf.variant):
            constant = Nodes(self._meta_graph).constant(f"gradients/constant_{node_id}", tensor.numpy(), tensor.dtype)
            nodes.add(constant={"operation": constant})
        elif getattr(tensor, "graph", None) in self._function_names:
            function_name = self._function_names[tensor.graph]
            name = _name_after_loading(tensor, self._functions[function_name])
            nodes.add(captured_tensor={"name": name, "concrete_function": function_name})
        else:
            raise UntrackedResourceError(
                f"A custom gradient uses a {tensor.dtype.name} tensor that is not part of the model. "
                f"If it is a variable or a table, attach it as an attribute. {_REMEDY}"
            )
        return node_id


def _has_custom_gradient(function: Proto) -> bool:
    return any(_GRADIENT_NAME in node.attr for node in function.node_def)


def _ops_with_custom_gradients(graph: tf.Graph) -> Iterator[tuple[str, tf.Operation]]:
    """Yield such ops after the names of their gradients. A call is none: a loader works out its gradient again."""
    for op in graph.get_operations():
        if _GRADIENT_NAME in op.node_def.attr and not op.type.endswith("PartitionedCall"):
            yield op.get_attr(_GRADIENT_NAME).decode(), op


def _trace_gradient(name: str, op: tf.Operation) -> Trace | None:
    """Return the gradient's trace, or None if `op` was loaded from a model that was saved without it."""
    gradient = registered_gradient(name)
    if gradient is None:
        return None
    try:
        # A loader passes no op, and the op's inputs have the shapes of its outputs' gradients.
        return tf.function(gradient).get_concrete_function(None, *op.inputs)
    except Exception as error:
        raise ValueError(f"The custom gradient of {op.name} in {op.graph.name} cannot be traced. {_REMEDY}") from error


def _outermost(tensor: tf.Tensor) -> tf.Tensor:
    """Return the tensor that `tensor` stands for, through every function that captured it."""
    for outer, inner in getattr(getattr(tensor, "graph", None), "captures", ()):
        if inner is tensor:
            return _outermost(outer)
    return tensor


def _name_after_loading(tensor: tf.Tensor, function: Proto) -> str:
    """Return the tensor's name in `function`, whose inputs are not named as the graph's were."""
    for argument, graph_input in zip(function.signature.input_arg, tensor.graph.inputs, strict=False):
        if graph_input is tensor:
            return f"{argument.name}:0"
    return tensor.name
