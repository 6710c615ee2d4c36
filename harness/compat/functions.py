"""The private parts of `tf.function` and of its traces."""

import contextlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import tensorflow as tf
from tensorflow.core.function import trace_type
from tensorflow.python.autograph.core import ag_ctx
from tensorflow.python.autograph.impl import api as autograph
from tensorflow.python.eager import context, wrap_function
from tensorflow.python.eager import function as traces
from tensorflow.python.framework import func_graph

_Callable = TypeVar("_Callable", bound=Callable[..., Any])
_TRACES_HAVE_TYPES = hasattr(traces.ConcreteFunction, "from_func_graph")  # From 2.14.


@dataclass(frozen=True)
class _TraceSpec:
    """What serialization reads of a FunctionSpec."""

    fullargspec: inspect.FullArgSpec
    input_signature: tuple[()] | None
    jit_compile: None = None


def not_converted(function: _Callable) -> _Callable:
    """Keep AutoGraph out of `function`. Unlike `do_not_convert`, this leaves it on for what `function` traces."""
    vars(function)["autograph_info__"] = None
    return function


def converted(function: _Callable) -> _Callable:
    """Apply AutoGraph to `function` and to what it calls, wherever it is called from."""
    enabled = ag_ctx.ControlStatusCtx(ag_ctx.Status.ENABLED)
    return autograph.convert(recursive=True, user_requested=True, conversion_ctx=enabled)(function)


def call_flat(trace: Any, inputs: Sequence[tf.Tensor], captures: Sequence[tf.Tensor]) -> Any:
    """Call a concrete function with no argument matching, and with captures of the caller's choice."""
    outputs = trace._call_flat(list(inputs), list(captures))
    return None if isinstance(outputs, tf.Operation) else outputs  # 2.12 gives the op of a call with no outputs.


def shape_tuple(tensor: tf.Tensor) -> tuple[int, ...]:
    """Of an eager tensor, with no TensorShape made."""
    return tensor._shape_tuple()


def flat_parameters(trace: Any) -> tuple[int | None, list[str] | None]:
    """How many of a trace's tensors may be given by position, and the keyword of each."""
    return trace._num_positional_args, trace._arg_keywords


def spec_of_trace(trace: Any) -> Any:
    """The function spec that a bare concrete function is stored with, or None if it has only flat parameters."""
    if not _TRACES_HAVE_TYPES:
        return trace._pre_initialized_function_spec
    is_flat = isinstance(trace, wrap_function.WrappedFunction) or trace.structured_input_signature is None
    if is_flat or trace.function_type is None:
        return None
    parameters = trace.function_type.parameters.values()
    positional = [item.name for item in parameters if item.kind <= item.POSITIONAL_OR_KEYWORD]
    keywords = [item.name for item in parameters if item.kind == item.KEYWORD_ONLY]
    arguments = inspect.FullArgSpec(positional, None, None, None, keywords, None, {})
    return _TraceSpec(arguments, None if parameters else ())


def cached_variable(capture: Any) -> tf.Variable | None:
    """The live variable that `capture` is a cached read of."""
    reference = getattr(capture, "_cached_variable", None)
    return None if reference is None else reference()


def variable_spec(variable: tf.Variable, seen: list[tf.Variable]) -> Any:
    """Its spec, with an alias number that tells it from the other variables `seen` in the same structure."""
    seen.append(variable)
    aliases = trace_type.InternalTracingContext()
    return [trace_type.from_value(each, aliases) for each in seen][-1]


def declared_name(tensor: tf.Tensor) -> str | None:
    """The name that a function's argument was given by its user, if `tensor` is one."""
    try:
        return tensor.op.get_attr("_user_specified_name").decode()
    except (AttributeError, ValueError):
        return None


def trace_in_place_of(original: Any, body: Callable[..., Any], name: str) -> Any:
    """A concrete function that is called as `original` is, and runs `body` on its flat inputs."""
    inputs = original.inputs[: len(original.inputs) - len(original.captured_inputs)]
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
    """Run eagerly, apart from the caller's graph or function. `tf.init_scope` would keep its variable creators,
    and stop gradient tapes.
    """
    with tf.Graph().as_default(), context.eager_mode():
        yield
