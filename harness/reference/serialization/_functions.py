"""One proto for each way that a function is stored."""

from collections.abc import Iterable
from typing import Any

from harness.compat.functions import flat_parameters, spec_of_trace
from harness.compat.protos import object_graph
from harness.reference.serialization._outputs import output_signature
from harness.reference.serialization._structures import encode_into


def serialize_function_spec(function_spec: Any) -> Any:
    """The FunctionSpec proto, by which a loaded function matches arguments to parameters."""
    arguments = function_spec.fullargspec
    if arguments.args[:1] == ["self"]:
        raise TypeError(
            "This tf.function still has its `self` parameter, and no object would fill it after loading. "
            "Take the method from an instance and not from its class, or rename the parameter."
        )
    jit_compile = function_spec.jit_compile
    proto = object_graph.FunctionSpec(jit_compile="DEFAULT" if jit_compile is None else "ON" if jit_compile else "OFF")
    encode_into(proto.fullargspec, arguments._replace(annotations={}))
    encode_into(proto.input_signature, function_spec.input_signature)
    return proto


def serialize_concrete_function(concrete_function: Any, node_ids: Any) -> Any:
    """The SavedConcreteFunction proto. `node_ids` gives the object graph's node for each captured tensor."""
    ids = [_node_id(capture, node_ids, concrete_function) for capture in concrete_function.captured_inputs]
    proto = object_graph.SavedConcreteFunction(bound_inputs=ids)
    encode_into(proto.canonicalized_input_signature, concrete_function.structured_input_signature)
    encode_into(proto.output_signature, output_signature(concrete_function.structured_outputs))
    return proto


def serialize_bare_concrete_function(concrete_function: Any) -> Any:
    """The SavedBareConcreteFunction proto, for a trace that is an attribute in its own right."""
    positional, keywords = flat_parameters(concrete_function)
    spec = spec_of_trace(concrete_function)
    return object_graph.SavedBareConcreteFunction(
        concrete_function_name=concrete_function.name,
        argument_keywords=keywords,
        allowed_positional_arguments=positional,
        function_spec=None if spec is None else serialize_function_spec(spec),
    )


def serialize_function(function: Any, concrete_functions: Iterable[Any]) -> Any:
    """The SavedFunction proto: a `tf.function` and the names of its traces."""
    return object_graph.SavedFunction(
        concrete_functions=[trace.name for trace in concrete_functions],
        function_spec=serialize_function_spec(function.function_spec),
    )


def _node_id(capture: Any, node_ids: Any, trace: Any) -> int:
    try:
        return node_ids[capture]
    except KeyError:
        names = [variable.name for variable in trace.variables if variable.handle is capture]
        what = f"the variable {names[0]}" if names else f"a {capture.dtype.name} tensor"
        raise KeyError(
            f"Function {trace.name.decode()} uses {what}, which the saved object does not lead to. "
            "Attach the variable, table or asset to that object as an attribute."
        ) from None
