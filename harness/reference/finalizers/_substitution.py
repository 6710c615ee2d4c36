"""A method of a metric, traced while each of the metric's variables answers with one of the function's arguments."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

import tensorflow as tf

from harness.compat.functions import Trace, call_flat, not_converted
from harness.compat.keras import backend_variable
from harness.compat.types import KerasMetric, Nest, TensorLike


def trace_on_values(metric: KerasMetric, method: str, call: Callable[[KerasMetric], Nest]) -> Trace:
    """Return `call(metric)` as a pure function of the values of the metric's variables, which stay as they are.

    `method` is the name of the method that `call` runs, for the messages.

    Raises:
        ValueError: The method uses a variable in a way that a value cannot stand in for.
    """
    label = f"{type(metric).__name__}.{method}()"
    variables = [backend_variable(variable) for variable in metric.variables]

    def on_values(*values: tf.Tensor) -> Nest:
        with contextlib.ExitStack() as stack:
            for variable, value in zip(variables, values, strict=True):
                stack.enter_context(_substituting(variable, value, label))
            return tf.nest.map_structure(tf.convert_to_tensor, call(metric))

    specs = [tf.TensorSpec(variable.shape, variable.dtype) for variable in variables]
    trace = tf.function(on_values, autograph=False).get_concrete_function(*specs)
    captured = {id(capture) for capture in trace.captured_inputs}
    used_directly = [*trace.variables, *(variable for variable in variables if id(variable.handle) in captured)]
    if used_directly:
        raise ValueError(
            f"{label} needs the variable {used_directly[0].name} itself, and not a value from the state. Make it "
            "with add_weight, read it with tf.convert_to_tensor, and change it with assign, assign_add or assign_sub."
        )
    return trace


def call_in_current_graph(trace: Trace, values: Sequence[tf.Tensor]) -> Nest:
    """Add a call of `trace` to the current graph, which may be a v1 graph."""
    return call_flat(trace, values, [_in_current_graph(capture) for capture in trace.captured_inputs])


def _in_current_graph(capture: tf.Tensor) -> tf.Tensor:
    """Return a copy of an eager value, which a v1 graph cannot refer to, and a handle or a graph's tensor as it is."""
    if capture.dtype == tf.resource or not hasattr(capture, "numpy"):
        return capture
    return tf.constant(capture.numpy())


@contextlib.contextmanager
def _substituting(variable: tf.Variable, value: tf.Tensor, label: str) -> Iterator[None]:
    """Make reads of `variable` give `value`, and writes change only what later reads give."""
    graph = value.graph

    def shaped_alike(operand: TensorLike) -> tf.Tensor:
        """A variable does not broadcast what is written to it."""
        return tf.ensure_shape(tf.convert_to_tensor(operand, variable.dtype), variable.shape)

    def assign(new_value: TensorLike) -> tf.Tensor:
        nonlocal value
        if tf.compat.v1.get_default_graph() is not graph:
            raise ValueError(
                f"{label} writes to {variable.name} inside a branch, a loop or a tf.function, which a pure function "
                "cannot follow. Compute the value there, and write it outside."
            )
        value = shaped_alike(new_value)
        return value

    methods: dict[str, Callable[..., tf.Tensor]] = {
        "value": lambda: value,
        "read_value": lambda: value,
        "sparse_read": lambda indices, name=None: tf.gather(value, indices),
        "gather_nd": lambda indices, name=None: tf.gather_nd(value, indices),
        "assign": lambda value, *_, **__: assign(value),
        "assign_add": lambda delta, *_, **__: assign(value + shaped_alike(delta)),
        "assign_sub": lambda delta, *_, **__: assign(value - shaped_alike(delta)),
    }
    vars(variable).update({name: not_converted(method) for name, method in methods.items()})
    try:
        yield
    finally:
        for name in methods:
            del vars(variable)[name]
