"""The private parts of `tf.function` and of its traces."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

import tensorflow as tf
from tensorflow.core.function import trace_type
from tensorflow.python.autograph.core import ag_ctx
from tensorflow.python.autograph.impl import api as autograph
from tensorflow.python.eager import context, wrap_function
from tensorflow.python.eager import function as traces
from tensorflow.python.framework import auto_control_deps_utils, func_graph, ops
from tensorflow.python.ops import handle_data_util

from harness.compat.types import FunctionSpec, Nest, Proto, TfFunction

Function = type(tf.function(lambda: None))
"""The class of a `tf.function`, which TensorFlow does not export."""

Trace: TypeAlias = tf.types.experimental.ConcreteFunction
"""A concrete function: the graph of a `tf.function` for one signature."""

Dimensions: TypeAlias = tuple[int | None, ...] | None
"""A shape as a plain value. It is None if even the rank is unknown."""

_Callable = TypeVar("_Callable", bound=Callable[..., Any])
_TRACES_HAVE_TYPES = hasattr(traces.ConcreteFunction, "from_func_graph")  # From 2.14.


class FlatParameters(NamedTuple):
    """How a trace takes its tensors: how many may come by position, and the keyword of each."""

    positional_count: int | None
    keywords: list[str] | None


@dataclass(frozen=True)
class _TraceSpec:
    """What serialization reads of a FunctionSpec."""

    fullargspec: inspect.FullArgSpec
    input_signature: tuple[()] | None
    jit_compile: None = None


def is_trace(value: object) -> bool:
    """Return whether `value` is a concrete function."""
    return isinstance(value, tf.types.experimental.ConcreteFunction)


def all_traces(function: TfFunction) -> list[Trace]:
    """Return every trace that a `tf.function` has made."""
    return function._list_all_concrete_functions()


def called_graphs(graph: tf.Graph) -> dict[str, tf.Graph]:
    """Return the graphs of the functions that `graph` calls, at any depth, by name. A TF1 Defun has none."""
    return {
        tf.compat.as_str(name): function.graph
        for name, function in graph._functions.items()
        if getattr(function, "graph", None) is not None
    }


def registered_gradient(name: str) -> Callable[..., Nest] | None:
    """Return the gradient function that this process has under `name`, or None."""
    try:
        return ops.gradient_registry.lookup(name)
    except LookupError:
        return None


def not_converted(function: _Callable) -> _Callable:
    """Keep AutoGraph out of `function`. Unlike `do_not_convert`, this leaves it on for what `function` traces."""
    vars(function)["autograph_info__"] = None
    return function


def converted(function: _Callable) -> _Callable:
    """Apply AutoGraph to `function` and to what it calls, wherever it is called from."""
    enabled = ag_ctx.ControlStatusCtx(ag_ctx.Status.ENABLED)
    return autograph.convert(recursive=True, user_requested=True, conversion_ctx=enabled)(function)


def call_flat(trace: Trace, inputs: Sequence[tf.Tensor], captures: Sequence[tf.Tensor]) -> Nest:
    """Call a concrete function with no argument matching, and with captures of the caller's choice."""
    outputs = trace._call_flat(list(inputs), list(captures))
    if isinstance(outputs, tf.Operation):  # 2.12 gives the op of a call with no outputs.
        return None
    return outputs


def placeholder_like(tensor: tf.Tensor) -> tf.Tensor:
    """Return a placeholder for a tensor of any graph. One for a handle knows the shapes that the resource holds."""
    placeholder = tf.compat.v1.placeholder(tensor.dtype, tensor.shape)
    handle_data_util.copy_handle_data(tensor, placeholder)
    return placeholder


def shape_tuple(tensor: tf.Tensor) -> tuple[int | None, ...] | None:
    """Return a tensor's shape, without the cost of making a TensorShape."""
    return tensor._shape_tuple()


def dimensions(shape: tf.TensorShape) -> Dimensions:
    """Return a shape as a value that is quick to hash and to compare."""
    return shape._dims


@functools.lru_cache(maxsize=1024)
def shape_proto(shape: Dimensions) -> Proto:
    """Return a TensorShapeProto, to be copied and never changed. A model has many tensors, and few shapes."""
    return tf.TensorShape(shape).as_proto()


def flat_parameters(trace: Trace) -> FlatParameters:
    """Return how a trace takes its tensors when it is called without their structure."""
    return FlatParameters(trace._num_positional_args, trace._arg_keywords)


def explicit_inputs(trace: Trace) -> list[tf.Tensor]:
    """Return the inputs that a caller passes. The rest of a trace's inputs stand for what it captured."""
    return trace.inputs[: len(trace.inputs) - len(trace.captured_inputs)]


def captured_variables(trace: Trace) -> list[tf.Variable]:
    """Return the variables that a trace captures, in the order of its inputs.

    `trace.variables` has another order in each process, and workers pair their collective ops by order.
    """
    variables = {id(variable.handle): variable for variable in trace.variables}
    return [variables[id(capture)] for capture in trace.captured_inputs if id(capture) in variables]


def written_variables(trace: Trace) -> list[tf.Variable]:
    """Return those of the captured variables that a trace may change."""
    read_only = auto_control_deps_utils.get_read_only_resource_input_indices_graph(trace.graph)
    captures = enumerate(trace.captured_inputs, start=len(explicit_inputs(trace)))
    written_ids = {id(capture) for index, capture in captures if index not in read_only}
    return [variable for variable in captured_variables(trace) if id(variable.handle) in written_ids]


def spec_of_trace(trace: Trace) -> FunctionSpec | None:
    """Return the function spec that a bare concrete function is stored with, or None if it has only flat parameters."""
    if not _TRACES_HAVE_TYPES:
        return trace._pre_initialized_function_spec
    is_flat = isinstance(trace, wrap_function.WrappedFunction) or trace.structured_input_signature is None
    if is_flat or trace.function_type is None:
        return None
    parameters = trace.function_type.parameters.values()
    positional = [parameter.name for parameter in parameters if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD]
    keywords = [parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY]
    arguments = inspect.FullArgSpec(positional, None, None, None, keywords, None, {})
    if not parameters:
        return _TraceSpec(arguments, input_signature=())
    return _TraceSpec(arguments, input_signature=None)


def cached_variable(capture: tf.Tensor) -> tf.Variable | None:
    """Return the live variable that `capture` is a cached read of, or None if it is any other tensor."""
    weak_reference = getattr(capture, "__dict__", {}).get("_cached_variable")  # A tensor is slow to say it has none.
    if weak_reference is None:
        return None
    return weak_reference()


def variable_spec(variable: tf.Variable, seen: list[tf.Variable]) -> tf.TypeSpec:
    """Return the variable's spec, and add the variable to `seen`.

    The spec has an alias number, which tells the variable from the others that were seen in the same structure.
    """
    seen.append(variable)
    aliases = trace_type.InternalTracingContext()
    specs = [trace_type.from_value(seen_variable, aliases) for seen_variable in seen]
    return specs[-1]


def declared_name(tensor: tf.Tensor) -> str | None:
    """Return the name that a function's argument was given by its user, if `tensor` is one."""
    try:
        if tensor.op.type == "Identity":  # Most outputs are, and a missing attribute is slow to ask for.
            return None
        return tensor.op.get_attr("_user_specified_name").decode()
    except (AttributeError, ValueError):
        return None


def trace_in_place_of(original: Trace, body: Callable[..., Nest], name: str) -> Trace:
    """Return a concrete function that is called as `original` is, and runs `body` on its flat inputs."""
    inputs = explicit_inputs(original)
    specs = [tf.TensorSpec(tensor.shape, tensor.dtype, declared_name(tensor) or tensor.op.name) for tensor in inputs]
    graph = func_graph.func_graph_from_py_func(name, body, None, None, signature=specs)
    graph.structured_input_signature = original.structured_input_signature
    if _TRACES_HAVE_TYPES:
        trace = traces.ConcreteFunction.from_func_graph(graph, original.function_type, {})
    else:
        trace = traces.ConcreteFunction(graph, spec=original._function_spec)
        trace._pre_initialized_function_spec = original._pre_initialized_function_spec
    trace._num_positional_args, trace._arg_keywords = flat_parameters(original)
    return trace


@contextlib.contextmanager
def eagerly() -> Iterator[None]:
    """Run eagerly, apart from the caller's graph or function.

    `tf.init_scope` would keep the caller's variable creators, and stop gradient tapes.
    """
    with tf.Graph().as_default(), context.eager_mode():
        yield
