"""One proto for each way that a function is stored."""

from collections.abc import Iterable
from typing import Protocol

import tensorflow as tf

from harness.compat.functions import Trace, flat_parameters, spec_of_trace
from harness.compat.protos import object_graph
from harness.compat.types import FunctionSpec, TfFunction
from harness.reference.serialization._errors import UntrackedResourceError
from harness.reference.serialization._outputs import output_signature
from harness.reference.serialization._structures import encode_into


class NodeIds(Protocol):
    """The id of the object graph's node for each captured tensor. It raises KeyError for a tensor that has none."""

    def __getitem__(self, capture: tf.Tensor, /) -> int: ...


def serialize_function_spec(function_spec: FunctionSpec) -> object_graph.FunctionSpec:
    """Return the proto by which a loaded function matches arguments to parameters.

    Args:
        function_spec: The `function_spec` of a `tf.function`.

    Raises:
        TypeError: The function is a method that is not bound to an instance.
    """
    arguments = function_spec.fullargspec
    if arguments.args[:1] == ["self"]:
        raise TypeError(
            "This tf.function still has its `self` parameter, and no object would fill it after loading. "
            "Take the method from an instance and not from its class, or rename the parameter."
        )
    proto = object_graph.FunctionSpec(jit_compile=_jit_compile_name(function_spec.jit_compile))
    encode_into(proto.fullargspec, arguments._replace(annotations={}))
    encode_into(proto.input_signature, function_spec.input_signature)
    return proto


def serialize_concrete_function(concrete_function: Trace, node_ids: NodeIds) -> object_graph.SavedConcreteFunction:
    """Return the proto of a trace's input and output structures, and of the nodes that it captures.

    Args:
        concrete_function: The trace.
        node_ids: A mapping from each tensor that the trace captured to the id of its node in the object graph.

    Raises:
        KeyError: The trace captured a tensor that `node_ids` lacks.
    """
    ids = [_node_id(capture, node_ids, concrete_function) for capture in concrete_function.captured_inputs]
    proto = object_graph.SavedConcreteFunction(bound_inputs=ids)
    encode_into(proto.canonicalized_input_signature, concrete_function.structured_input_signature)
    encode_into(proto.output_signature, output_signature(concrete_function.structured_outputs))
    return proto


def serialize_bare_concrete_function(concrete_function: Trace) -> object_graph.SavedBareConcreteFunction:
    """Return the proto that says how to call a trace that is saved without its `tf.function`.

    Args:
        concrete_function: The trace, which is an attribute in its own right, as a signature is.
    """
    parameters = flat_parameters(concrete_function)
    spec = spec_of_trace(concrete_function)
    proto = object_graph.SavedBareConcreteFunction(
        concrete_function_name=concrete_function.name,
        argument_keywords=parameters.keywords,
        allowed_positional_arguments=parameters.positional_count,
    )
    if spec is not None:
        proto.function_spec.CopyFrom(serialize_function_spec(spec))
    return proto


def serialize_function(function: TfFunction, concrete_functions: Iterable[Trace]) -> object_graph.SavedFunction:
    """Return the proto of a `tf.function`: its parameters, and the names of its traces.

    Args:
        function: The `tf.function`.
        concrete_functions: The traces to save with it, in the order that a loaded function tries them.

    Raises:
        TypeError: The function is a method that is not bound to an instance.

    Example:
        >>> double = tf.function(lambda x: 2 * x)
        >>> trace = double.get_concrete_function(tf.TensorSpec([None]))
        >>> len(serialize_function(double, [trace]).concrete_functions)
        1
    """
    return object_graph.SavedFunction(
        concrete_functions=[trace.name for trace in concrete_functions],
        function_spec=serialize_function_spec(function.function_spec),
    )


def _jit_compile_name(jit_compile: bool | None) -> str:
    if jit_compile is None:
        return "DEFAULT"
    return "ON" if jit_compile else "OFF"


def _node_id(capture: tf.Tensor, node_ids: NodeIds, trace: Trace) -> int:
    try:
        return node_ids[capture]
    except UntrackedResourceError:  # It has more to say than this one would.
        raise
    except KeyError:
        raise KeyError(
            f"Function {trace.name.decode()} uses {_describe_capture(capture, trace)}, which the saved object does "
            "not lead to. Attach the variable, table or asset to that object as an attribute."
        ) from None


def _describe_capture(capture: tf.Tensor, trace: Trace) -> str:
    for variable in trace.variables:
        if variable.handle is capture:
            return f"the variable {variable.name}"
    return f"a {capture.dtype.name} tensor"
