"""A metric's `result()` as a pure function of values, so that its calls share nothing.

`result()` is traced once, while each of the metric's variables answers with one of the function's arguments.
"""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

from harness.compat.functions import call_flat, converted, not_converted
from harness.compat.keras import backend_variable, make_result_traceable


class Formula:
    def __init__(self, metric: Any) -> None:
        make_result_traceable(metric)
        self._metric = metric  # Keeps alive the tables that the trace may use.
        self._variables = [backend_variable(variable) for variable in metric.variables]
        self._specs = [tf.TensorSpec(variable.shape, variable.dtype) for variable in self._variables]
        self._trace = self._traced()
        if self._trace.variables:
            raise ValueError(
                f"{type(metric).__name__}.result() needs the variable {self._trace.variables[0].name} itself, and "
                "not a value from the state. Make it with add_weight, and read it with tf.convert_to_tensor."
            )
        outputs = self._trace.structured_outputs
        self.output_specs = tf.nest.map_structure(lambda each: tf.TensorSpec(each.shape, each.dtype), outputs)
        self.can_vectorize = all(map(_has_fixed_shapes, self._trace.graph.get_operations()))

    def fitted(self, state: Sequence[tf.Tensor], leading_axes: list[None]) -> list[tf.Tensor]:
        """`state` in the variables' dtypes, with any size that is still unknown checked when it runs."""
        return [
            tf.ensure_shape(tf.cast(value, spec.dtype), tf.TensorShape(leading_axes) + spec.shape)
            for value, spec in zip(state, self._specs, strict=True)
        ]

    def __call__(self, values: Sequence[tf.Tensor]) -> Any:
        """Add the result for `values` to the current graph."""
        # A v1 graph cannot refer to an eager tensor, so it gets a copy.
        captures = [c if c.dtype == tf.resource else tf.constant(c.numpy()) for c in self._trace.captured_inputs]
        return call_flat(self._trace, values, captures)

    def _traced(self) -> Any:
        try:
            return self._trace_with(converted(lambda metric: metric.result()))
        except tf.errors.OperatorNotAllowedInGraphError:
            # AutoGraph passes over Keras's own code, and an adjusted R2Score branches on a variable.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # It warns in the branches that are traced but not taken.
                return self._trace_with(tf.autograph.to_graph(type(self._metric).result, recursive=False))

    def _trace_with(self, result_of: Any) -> Any:
        def result(*values: tf.Tensor) -> Any:
            with contextlib.ExitStack() as stack:
                for variable, value in zip(self._variables, values, strict=True):
                    stack.enter_context(_standing_for(variable, value))
                return tf.nest.map_structure(tf.convert_to_tensor, result_of(self._metric))

        return tf.function(result, autograph=False).get_concrete_function(*self._specs)


@contextlib.contextmanager
def _standing_for(variable: tf.Variable, value: tf.Tensor) -> Iterator[None]:
    """Reads of `variable` give `value`, and writes change only what later reads give."""
    graph = value.graph

    def assign(new: Any, *_: Any, **__: Any) -> tf.Tensor:
        nonlocal value
        if tf.compat.v1.get_default_graph() is not graph:
            raise ValueError(
                f"result() writes to {variable.name} inside a branch, a loop or a tf.function, which a finalizer "
                "cannot follow. Keep that value in a local instead."
            )
        value = tf.convert_to_tensor(new, variable.dtype)
        return value

    methods: dict[str, Any] = {
        "value": lambda: value,
        "read_value": lambda: value,
        "sparse_read": lambda indices, name=None: tf.gather(value, indices),
        "gather_nd": lambda indices, name=None: tf.gather_nd(value, indices),
        "assign": assign,
        "assign_add": lambda delta, *_, **__: assign(value + delta),
        "assign_sub": lambda delta, *_, **__: assign(value - delta),
    }
    vars(variable).update({name: not_converted(method) for name, method in methods.items()})
    try:
        yield
    finally:
        for name in methods:
            del vars(variable)[name]


def _has_fixed_shapes(op: tf.Operation) -> bool:
    """Only such ops can run on many states at once: `tf.where`, for one, gives each state a length of its own."""
    has_body = any(attribute.HasField("func") or attribute.list.func for attribute in op.node_def.attr.values())
    return not has_body and all(output.shape.is_fully_defined() for output in op.outputs)
